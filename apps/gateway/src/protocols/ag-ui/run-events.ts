import { HUMAN } from '@threadlog/events';
import type { EventData } from '@threadlog/events';
import {
  argumentsTextOf,
  callsWaitingFor,
  describeGate,
  isTurnPaused,
  ownersGates,
  textOfResult,
  textToAppend,
  TurnFollower,
} from '@threadlog/turn';
import type {
  FollowedCall,
  Change,
  Ending,
  GateChange,
  KnownAsks,
  TextChange,
  TextKind,
  TurnItem,
} from '@threadlog/turn';
import { modelWaitState } from '../../api/present';
import { attachedFile, jobForPage, namedForPage, sleepForPage } from '../../api/present-calls';
import type { AgUiEvent, ClientMessages } from './client-messages';
import { APPROVAL_SCHEMA } from './run-input';
import type { Held } from './run-input';

export interface RunIds {
  threadId: string;
  runId: string;
}

/**
 * Turns one thread, from its start, into the events of one AG-UI run, without what the client holds already.
 * A member is a tool like any other, and of its own calls only those that need approval or the client are shown.
 */
export class RunEvents {
  private readonly follower = new TurnFollower();
  private readonly openMessages = new Map<TextKind, string>();
  /** By message, how much of its text has passed. */
  private readonly lengths = new Map<string, number>();
  private readonly shownCalls = new Set<string>();
  private stepId?: string;

  constructor(
    private readonly ids: RunIds,
    private readonly conversationId: string,
    private readonly held: Held,
    private readonly known: KnownAsks,
    private readonly messages: ClientMessages,
  ) {}

  get hasEnded(): boolean {
    return this.follower.turn.ending !== undefined;
  }

  /** A steer's run shows nothing from before the steer, but what becomes of the calls that the client has. */
  next(item: TurnItem, isBeforeSteer: boolean): AgUiEvent[] {
    return this.follower.next(item).flatMap((change) => {
      const isOfHeldCall = 'call' in change && this.held.calls.has(change.call.id);
      if (isBeforeSteer && !isOfHeldCall) return [];
      const events = this.eventsOf(change);
      if (this.known.covers(change) && change.type !== 'ended') return [];
      for (const event of events) this.messages.apply(event);
      return this.correct(change) ? [...events, this.messages.snapshot()] : events;
    });
  }

  /** A call and its result are sent once, so only a snapshot can put right what the client has of them. */
  private correct(change: Change): boolean {
    if (change.type === 'call_edited')
      return this.messages.setArguments(change.call.id, argumentsFor(change.call));
    // CopilotKit keeps its answer to an interrupt as the call's result.
    const isOfServer = change.type === 'call_ended' && change.call.wait?.kind !== 'client';
    return isOfServer && this.messages.setResult(change.call.id, textOfResult(change.result));
  }

  /** The run's last events, if its turn cannot go on without the client. For a job or an approver it stays open. */
  pause(): AgUiEvent[] | undefined {
    const { turn } = this.follower;
    if (!isTurnPaused(turn)) return undefined;
    const gates = ownersGates(turn);
    const pending = callsWaitingFor(turn, 'client');
    if (gates.length + pending.length === 0) return undefined;
    const outcome =
      gates.length > 0
        ? { type: 'interrupt', interrupts: gates.map(toInterrupt) }
        : { type: 'success', pendingToolCallIds: pending.map(({ id }) => id) };
    // A steer's run has not shown them yet.
    const asked = [...gates.flatMap(({ call_id }) => turn.calls.get(call_id) ?? []), ...pending];
    return [...asked.flatMap((call) => this.show(call)), this.finished(outcome)];
  }

  private eventsOf(change: Change): AgUiEvent[] {
    const isOwn = 'run' in change && this.follower.isOwn(change.run);
    switch (change.type) {
      case 'text':
        return isOwn ? this.write(change) : [];
      case 'step_completed':
        if (isOwn) this.stepId = change.step.step_id;
        return isOwn ? this.closeMessages() : [];
      // Only its start or its gate has the arguments that the tool gets, and a client takes a call's arguments once.
      case 'call_started':
        return isOwn ? this.show(change.call) : [];
      case 'gate_opened':
        return [...this.show(change.call), ...approverEvent(change)];
      case 'gate_closed':
        return approverEvent(change);
      case 'call_waiting':
        return change.wait.wait === 'client' ? this.show(change.call) : [];
      case 'call_progress':
        return [activity('progress', change.call.id, { ...namedForPage(change.call), value: change.value })];
      case 'call_sleeping':
        return [{ type: 'CUSTOM', name: 'sleeping', value: sleepForPage(change) }];
      case 'file_attached': {
        const { file } = attachedFile(this.conversationId, change);
        return [activity('file', `${change.call.id}-${file.id}`, { ...namedForPage(change.call), file })];
      }
      case 'job_reported':
        return [{ type: 'CUSTOM', name: 'job', value: jobForPage(change) }];
      case 'left_to_person':
        return [{ type: 'CUSTOM', name: 'assigned', value: { to: HUMAN } }];
      case 'step_waiting':
      case 'step_resumed':
        return [{ type: 'CUSTOM', name: 'model_wait', value: modelWaitState(change) }];
      case 'call_ended': {
        const { id: toolCallId } = change.call;
        const neverStarted = isOwn ? this.show(change.call) : [];
        if (!this.shownCalls.has(toolCallId) || this.held.results.has(toolCallId)) return [];
        const content = textOfResult(change.result);
        return [
          ...neverStarted,
          { type: 'TOOL_CALL_RESULT', messageId: `${toolCallId}-result`, toolCallId, role: 'tool', content },
        ];
      }
      case 'ended':
        return [...this.closeMessages(), this.last(change.ending)];
      default:
        return [];
    }
  }

  private write(change: TextChange): AgUiEvent[] {
    const { kind, stepId } = change;
    const messageId = kind === 'text' ? stepId : `${stepId}-reasoning`;
    const text = textToAppend(change);
    const before = this.lengths.get(messageId) ?? 0;
    this.lengths.set(messageId, before + text.length);
    const delta = text.slice(Math.max(0, (this.held.texts.get(messageId)?.length ?? 0) - before));
    if (delta === '') return [];
    const content = {
      type: kind === 'text' ? 'TEXT_MESSAGE_CONTENT' : 'REASONING_MESSAGE_CONTENT',
      messageId,
      delta,
    };
    if (this.openMessages.get(kind) === messageId) return [content];
    const closing = this.closeMessages();
    this.openMessages.set(kind, messageId);
    const opening =
      kind === 'text'
        ? [{ type: 'TEXT_MESSAGE_START', messageId, role: 'assistant' }]
        : [
            { type: 'REASONING_START', messageId },
            { type: 'REASONING_MESSAGE_START', messageId, role: 'reasoning' },
          ];
    return [...closing, ...opening, content];
  }

  private closeMessages(): AgUiEvent[] {
    const events = [...this.openMessages].flatMap(([kind, messageId]) =>
      (kind === 'text' ? ['TEXT_MESSAGE_END'] : ['REASONING_MESSAGE_END', 'REASONING_END']).map((type) => ({
        type,
        messageId,
      })),
    );
    this.openMessages.clear();
    return events;
  }

  private show(call: FollowedCall): AgUiEvent[] {
    const isNew = !this.shownCalls.has(call.id) && !this.held.calls.has(call.id);
    this.shownCalls.add(call.id);
    if (!isNew) return [];
    const { id: toolCallId, name: toolCallName } = call;
    return [
      { type: 'TOOL_CALL_START', toolCallId, toolCallName, parentMessageId: this.stepId },
      { type: 'TOOL_CALL_ARGS', toolCallId, delta: argumentsFor(call) },
      { type: 'TOOL_CALL_END', toolCallId },
    ];
  }

  private last(ending: Ending): AgUiEvent {
    if (ending.outcome === 'completed') {
      const metadata = ending.cutBy && { finishReason: ending.cutBy };
      return { ...this.finished({ type: 'success' }), metadata };
    }
    return ending.outcome === 'stopped'
      ? this.finished({ type: 'cancelled' })
      : { type: 'RUN_ERROR', message: ending.error };
  }

  private finished(outcome: object): AgUiEvent {
    return { type: 'RUN_FINISHED', ...this.ids, outcome };
  }
}

const argumentsFor = (call: FollowedCall) => argumentsTextOf(call).trim() || '{}';

/** A client keeps it among its messages, where a later one about the same thing replaces it. */
function activity(activityType: string, about: string, content: object): AgUiEvent {
  return { type: 'ACTIVITY_SNAPSHOT', messageId: `${about}-${activityType}`, activityType, content };
}

function toInterrupt(gate: EventData<'GatePaused'>) {
  const { gate_id, call_id, action_name, expires_at } = gate;
  return {
    id: gate_id,
    reason: 'tool_call',
    message: `Allow ${action_name}? ${describeGate(gate)}`.trim(),
    toolCallId: call_id,
    responseSchema: APPROVAL_SCHEMA,
    expiresAt: expires_at,
  };
}

/** A gate that is someone else's to answer is no interrupt, since a client must answer each of those. */
function approverEvent({ type, call, approvers }: GateChange): AgUiEvent[] {
  const value = { toolCallId: call.id, approvers, waiting: type === 'gate_opened' };
  return approvers ? [{ type: 'CUSTOM', name: 'approver', value }] : [];
}
