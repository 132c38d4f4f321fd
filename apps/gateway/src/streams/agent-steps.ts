import type { AgentStepFrame } from '@threadlog/client';
import type { ThreadlogEvent } from '@threadlog/events';
import { assistantRowId } from '@threadlog/history';
import type { FeedItem } from './conversation-feeds';
import { ShownText } from './shown-text';
import { spoken } from './spoken';

/** Turns one thread, from its start, into the agent-step protocol. */
export class AgentSteps {
  private readonly shown = new ShownText();
  /** By the call that opened it, each member's run. */
  private readonly runs = new Map<string, string>();
  private ownRun?: string;

  next(item: FeedItem): AgentStepFrame[] {
    if ('event' in item) return this.ofEvent(item.event);
    return item.delta.kind === 'text' ? this.text(item.delta.execution_id, this.shown.add(item.delta)) : [];
  }

  private text(executionId: string, text: string): AgentStepFrame[] {
    if (text === '') return [];
    return executionId === this.ownRun
      ? [{ type: 'content', data: { content: text } }]
      : [{ type: 'agent_step_content', data: { step_id: executionId, content_chunk: text } }];
  }

  private ofEvent(event: ThreadlogEvent): AgentStepFrame[] {
    const error = (error: string): AgentStepFrame[] => [{ type: 'error', data: { error } }];
    switch (event.type) {
      case 'ThreadStarted':
        this.ownRun = event.data.execution_id;
        return [];
      case 'StepCompleted':
        return this.text(
          event.data.execution_id,
          this.shown.rest(event.data.step_id, spoken(event.data).text),
        );
      case 'ActionStarted': {
        const { call_id, action_name: agent_name, member_execution_id: step_id } = event.data;
        if (step_id === undefined || this.runs.has(call_id)) return [];
        this.runs.set(call_id, step_id);
        return [{ type: 'agent_step_start', data: { agent_name, step_id, timestamp: event.time } }];
      }
      case 'ActionExecuted':
      case 'ActionFailed': {
        const step_id = this.runs.get(event.data.call_id);
        if (step_id === undefined) return [];
        const outcome =
          event.type === 'ActionExecuted'
            ? { content: event.data.output, is_structured: event.data.structured ?? false }
            : { content: event.data.error, is_structured: false };
        return [
          { type: 'agent_step_complete', data: { step_id, agent_name: event.data.action_name, ...outcome } },
        ];
      }
      case 'ThreadCompleted': {
        const { subject: conversation_id, turnid: turn_id = '' } = event;
        const { response, usage, cost_usd } = event.data;
        const message = {
          id: assistantRowId(conversation_id, turn_id),
          conversation_id,
          role: 'assistant' as const,
          content: response ?? '',
        };
        return [{ type: 'complete', data: { message, metadata: { turn_id, usage, cost_usd } } }];
      }
      case 'ThreadFailed':
        return error(event.data.error);
      case 'ThreadStopped':
        return error('The thread was stopped.');
      case 'ConversationErased':
        return error('The conversation was erased.');
      default:
        return [];
    }
  }
}
