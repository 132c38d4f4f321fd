import type { AgentStepFrame } from '@threadlog/api/client';
import { HUMAN } from '@threadlog/events';
import { assistantRowId } from '@threadlog/history';
import {
  BETWEEN_ANSWERS,
  cutOf,
  isLeftToPerson,
  parseOutput,
  textOfResult,
  textToAppend,
  TurnFollower,
} from '@threadlog/turn';
import type { FollowedCall, CallResult, Change, Ending, TurnItem } from '@threadlog/turn';
import { modelWaitState, waitingCall } from '../../api/present';
import { attachedFile, reportingCall, sleepingCall } from '../../api/present-calls';

/** Turns one thread, from its start, into the agent-step protocol. */
export class StepFrames {
  private readonly follower = new TurnFollower();
  /** By run, in the order of their start. */
  private readonly steps = new Map<
    string,
    { agent_name: string; content: string; is_structured: boolean; timestamp: string }
  >();

  constructor(
    private readonly conversationId: string,
    private readonly turnId: string,
  ) {}

  get hasEnded(): boolean {
    return this.follower.turn.ending !== undefined;
  }

  next(item: TurnItem): AgentStepFrame[] {
    return this.follower.next(item).flatMap((change) => this.frameOf(change) ?? []);
  }

  private frameOf(change: Change): AgentStepFrame | undefined {
    switch (change.type) {
      case 'text': {
        // A reply that no step showed comes in `complete` alone.
        if (change.kind !== 'text' || this.follower.turn.ending?.outcome === 'completed') return undefined;
        const text = textToAppend(change);
        return this.follower.isOwn(change.run)
          ? { type: 'content', data: { content: text } }
          : { type: 'agent_step_content', data: { step_id: change.run.id, content_chunk: text } };
      }
      case 'call_started': {
        const { name: agent_name, memberRunId: step_id, startedAt: timestamp = '' } = change.call;
        if (!step_id) return undefined;
        this.steps.set(step_id, { agent_name, content: '', is_structured: false, timestamp });
        return { type: 'agent_step_start', data: { agent_name, step_id, timestamp } };
      }
      case 'call_waiting':
        return { type: 'tool_waiting', data: waitingCall(change.wait) };
      case 'call_progress':
        return { type: 'tool_progress', data: reportingCall(change) };
      case 'call_sleeping':
        return { type: 'tool_sleeping', data: sleepingCall(change) };
      case 'file_attached':
        return { type: 'tool_file', data: attachedFile(this.conversationId, change) };
      case 'steered':
        return change.followsAnswer ? { type: 'content', data: { content: BETWEEN_ANSWERS } } : undefined;
      case 'step_waiting':
      case 'step_resumed':
        return { type: 'model_wait', data: modelWaitState(change) };
      case 'call_ended':
        return this.stepComplete(change.call, change.result);
      case 'ended':
        return this.last(change.ending);
      default:
        return undefined;
    }
  }

  private stepComplete(
    { name, memberRunId: step_id, startedAt: timestamp = '' }: FollowedCall,
    result: CallResult,
  ): AgentStepFrame | undefined {
    if (!step_id) return undefined;
    const is_structured = result.type === 'ActionExecuted' && result.data.structured === true;
    const finish_reason = result.type === 'ActionExecuted' ? cutOf(result.data.finish_reason) : undefined;
    const output = { agent_name: name, content: textOfResult(result), is_structured, finish_reason };
    this.steps.set(step_id, { ...output, timestamp });
    const structured_output = is_structured ? parseOutput(output.content) : undefined;
    return { type: 'agent_step_complete', data: { step_id, ...output, structured_output } };
  }

  private last(ending: Ending): AgentStepFrame {
    if (ending.outcome !== 'completed') return { type: 'error', data: { error: ending.error } };
    const { conversationId: conversation_id, turnId: turn_id } = this;
    const { text: content, cutBy: finish_reason, usage, cost_usd } = ending;
    const agent_steps = [...this.steps.values()];
    const message = {
      id: assistantRowId(conversation_id, turn_id),
      conversation_id,
      role: 'assistant' as const,
      content,
      agent_steps,
    };
    const assigned_to = isLeftToPerson(this.follower.turn) ? HUMAN : undefined;
    const metadata = { turn_id, finish_reason, assigned_to, usage, cost_usd };
    return { type: 'complete', data: { message, metadata } };
  }
}
