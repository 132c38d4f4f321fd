import type { Shape } from '@threadlog/api';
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
import { APPROVAL_SCHEMA } from './run-input';
import type { Held } from './run-input';

type AgUiEvent = Shape<'AgUiEvent'>;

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
    private readonly held: Held,
    private readonly known: KnownAsks,
  ) {}

  get hasEnded(): boolean {
    return this.follower.turn.ending !== undefined;
  }

  next(item: TurnItem): AgUiEvent[] {
    return this.follower.next(item).flatMap((change) => {
      const events = this.eventsOf(change);
      return this.known.covers(change) && change.type !== 'ended' ? [] : events;
    });
  }

  /** The run's last event, if its turn cannot go on without the client. For a job or an approver it stays open. */
  pause(): AgUiEvent | undefined {
    const { turn } = this.follower;
    if (!isTurnPaused(turn)) return undefined;
    const interrupts = ownersGates(turn).map(toInterrupt);
    if (interrupts.length > 0) return this.finished({ type: 'interrupt', interrupts });
    const pendingToolCallIds = callsWaitingFor(turn, 'client').map(({ id }) => id);
    return pendingToolCallIds.length > 0 ? this.finished({ type: 'success', pendingToolCallIds }) : undefined;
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
      case 'call_edited':
        return this.shownCalls.has(change.call.id) ? this.callEvents(change.call) : [];
      case 'gate_opened':
        return [...this.show(change.call), ...approverEvent(change)];
      case 'gate_closed':
        return approverEvent(change);
      case 'call_waiting':
        return change.wait.wait === 'client' ? this.show(change.call) : [];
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
    return isNew ? this.callEvents(call) : [];
  }

  /** For a call that the client has, they replace its arguments. */
  private callEvents(call: FollowedCall): AgUiEvent[] {
    const { id: toolCallId, name: toolCallName } = call;
    return [
      { type: 'TOOL_CALL_START', toolCallId, toolCallName, parentMessageId: this.stepId },
      { type: 'TOOL_CALL_ARGS', toolCallId, delta: argumentsTextOf(call).trim() || '{}' },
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
