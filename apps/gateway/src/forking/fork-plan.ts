// Which of a conversation's events a fork copies.
import { endsThread, RefusalError, userMessageId } from '@threadlog/events';
import type { EventType, ThreadlogEvent } from '@threadlog/events';

/**
 * `with its turn`: if that is copied. `in order`: if it came before the first turn that is not.
 * `always`: also if it came later, since it changes what the copied turns show.
 */
const COPIED: Record<EventType, 'with its turn' | 'in order' | 'always' | 'never'> = {
  MessageReceived: 'with its turn',
  MessageWithdrawn: 'with its turn',
  MessageJoined: 'with its turn',
  ThreadStarted: 'with its turn',
  ThreadStopRequested: 'with its turn',
  StepCompleted: 'with its turn',
  ContextCompacted: 'with its turn',
  ActionStarted: 'with its turn',
  ToolStepStarted: 'with its turn',
  ToolStepCompleted: 'with its turn',
  ToolStepFailed: 'with its turn',
  ActionSleeping: 'with its turn',
  FileAttached: 'with its turn',
  ActionWaiting: 'with its turn',
  ActionExecuted: 'with its turn',
  ActionFailed: 'with its turn',
  GatePaused: 'with its turn',
  GateResolved: 'with its turn',
  ThreadCompleted: 'with its turn',
  ThreadFailed: 'with its turn',
  ThreadStopped: 'with its turn',
  StepsRemoved: 'with its turn',
  V1RowImported: 'in order',
  ConversationAssigned: 'in order',
  ConversationRenamed: 'always',
  ToolExecutionsRemoved: 'always',
  ConversationStarted: 'never',
  ConversationForked: 'never',
  ConversationHidden: 'never',
  ConversationErased: 'never',
  ThreadResumed: 'never',
  ThreadReleased: 'never',
  TurnsHeld: 'never',
  HoldReleased: 'never',
  StepWaiting: 'never',
  StepResumed: 'never',
  NotesRecalled: 'never',
  ActionResultLate: 'never',
  AlwaysWithdrawn: 'never',
  FeedbackGiven: 'never',
  FeedbackWithdrawn: 'never',
};

interface Turn {
  id: string;
  /** Of its message. */
  version: number;
  replaces?: string;
  /** The turn that it has joined, as a steer. */
  host?: Turn;
  hasEnded?: boolean;
}

export interface ForkPlan {
  /** The first turn that is left out, if any is. */
  before?: string;
  includes: (event: ThreadlogEvent) => boolean;
}

/** Takes a conversation's events in order, and keeps only the places of its turns. */
export class ForkPlanner {
  /** In the order in which they were received. */
  private readonly turns = new Map<string, Turn>();

  constructor(private readonly conversationId: string) {}

  add(event: ThreadlogEvent): void {
    const { type, data, version, turnid: id = event.id } = event;
    const turn = this.turns.get(id);
    if (type === 'MessageReceived') this.turns.set(id, { id, version, replaces: data.replaces });
    else if (type === 'V1RowImported' && data.role === 'user')
      this.turns.set(data.id, { id: data.id, version, hasEnded: true });
    else if (type === 'MessageJoined') Object.assign(this.turns.get(data.message_id) ?? {}, { host: turn });
    else if (turn && (type === 'MessageWithdrawn' || endsThread(event))) turn.hasEnded = true;
  }

  /** `before` is a turn's id, or that of its `user` row. Without it, the copy ends at the first turn that is open. */
  plan(before?: string): ForkPlan {
    const all = [...this.turns.values()];
    const firstOpen = all.find((turn) => !(turn.host ?? turn).hasEnded);
    const named = before === undefined ? firstOpen : this.named(before);
    const first = named && this.firstLeftOut(named);
    const end = first?.version ?? Infinity;
    if (firstOpen && firstOpen.version < end)
      throw new RefusalError('conflict', 'A turn before that one has not ended. Wait for it, or stop it.');
    const isCopied = (id = '') => {
      const turn = this.turns.get(id);
      return turn !== undefined && (turn.host ?? turn).version < end;
    };
    const includes = (event: ThreadlogEvent) => {
      const rule = COPIED[event.type];
      if (rule === 'always') return true;
      if (event.type === 'StepsRemoved') return isCopied(event.data.turn_id);
      if (rule === 'in order' && event.turnid === undefined) return event.version < end;
      return rule !== 'never' && isCopied(event.turnid);
    };
    return { before: named?.id, includes };
  }

  private named(id: string): Turn {
    const turn =
      this.turns.get(id) ??
      [...this.turns.values()].find((other) => userMessageId(this.conversationId, other.id) === id);
    if (turn) return turn;
    throw new RefusalError('not_found', 'before names no turn of this conversation.');
  }

  /** A steer is part of the turn that it joined, and an edit stands in the place of what it replaced. */
  private firstLeftOut(named: Turn): Turn {
    let turn = named;
    for (;;) {
      const earlier = turn.host ?? this.turns.get(turn.replaces ?? '');
      if (!earlier || earlier.version >= turn.version) return turn;
      turn = earlier;
    }
  }
}
