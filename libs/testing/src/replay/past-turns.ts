import { List, Map } from 'immutable';
import { DamagedLogError, Notes, randomIds, systemClock } from '@threadlog/log';
import type { Log, StoredEvent } from '@threadlog/log';
import { isKnownEvent } from '@threadlog/events';
import type { EventData, NotePointer } from '@threadlog/events';
import { evolve, newConversation, ownerIn } from '@threadlog/runtime';
import type { Conversation, Rules, ShownNote, Thread } from '@threadlog/runtime';
import { decisiveRating, ratingsAfter } from '@threadlog/turn';
import type { Rating } from '@threadlog/turn';
import type { Feedback } from '../judge';
import type { Case } from './case-format';
import type { Selection } from './select';

export type ReadBody = Log['bodies']['getBytes'];

/** A completed turn, and its conversation as it was when the turn began. */
export interface RecordedTurn {
  before: Conversation;
  /** The last event behind `before`. */
  head: StoredEvent;
  /** A case may lack it. */
  time?: string;
  /** The one that began it. After a handoff the thread's own run has another. */
  agent: string;
  release?: string;
  thread: Thread;
  completed: EventData<'ThreadCompleted'>;
  feedback?: Feedback;
  recalled: readonly NotePointer[];
  /** The texts of those, or a case's own. */
  notes?: readonly ShownNote[];
  /** Gives the bytes of its files. That is all that a turn's replay reads of the real log. */
  readBody?: ReadBody;
  /** What only a case can say of a turn. */
  ofCase?: Pick<Case, 'name' | 'expect' | 'results'> & { line: number };
}

/** One conversation at a time. One that was erased since it was chosen gives no turns. */
export async function* turnsInLog(
  log: Log,
  { turns }: Pick<Selection, 'turns'>,
  warn: (message: string) => void,
): AsyncGenerator<RecordedTurn> {
  const readBody: ReadBody = (ref) => log.bodies.getBytes(ref);
  const memory = new Notes({ log, clock: systemClock, ids: randomIds }, {});
  for (const [conversationId, wanted] of turns) {
    try {
      for (const turn of recordedTurns(await log.read(conversationId), wanted))
        yield { ...turn, readBody, notes: await memory.read(ownerIn(turn.before), turn.recalled) };
    } catch (error) {
      if (!(error instanceof DamagedLogError)) throw error;
      warn(`${error.message} Its turns are left out.`);
    }
  }
}

/** `events` are a whole conversation's. Without `wanted`, it gives every completed turn. */
export function* recordedTurns(
  events: readonly StoredEvent[],
  wanted?: ReadonlySet<string>,
): Generator<RecordedTurn> {
  const ratings = ratingsIn(events);
  let state = newConversation(events[0]?.conversationId ?? '');
  let start: Pick<RecordedTurn, 'before' | 'head' | 'time' | 'agent' | 'release'> | undefined;
  for (const [index, { event }] of events.entries()) {
    const head = events[index - 1];
    const { thread } = state;
    if (isKnownEvent(event) && event.type === 'ThreadStarted' && head)
      start = { before: state, head, time: event.time, agent: event.data.agent, release: event.data.release };
    if (
      isKnownEvent(event) &&
      event.type === 'ThreadCompleted' &&
      start &&
      thread &&
      (wanted?.has(thread.turnId) ?? true)
    ) {
      const recalled = thread.hasRecalled ? state.notes : [];
      yield { ...start, thread, recalled, completed: event.data, feedback: ratings.get(thread.turnId) };
    }
    state = evolve(state, event);
  }
}

function ratingsIn(events: readonly StoredEvent[]): Map<string, Feedback | undefined> {
  let ratings = Map<string, Rating[]>();
  for (const { event } of events) {
    if (isKnownEvent(event) && (event.type === 'FeedbackGiven' || event.type === 'FeedbackWithdrawn'))
      ratings = ratings.update(event.data.turn_id, (earlier) => ratingsAfter(earlier, event));
  }
  return ratings.map((ofTurn) => {
    const rating = decisiveRating(ofTurn);
    return rating && { score: rating.score, comment: rating.comment };
  });
}

/** An imported or recorded turn was never run by an agent of any config, so its name may well be unknown. */
export function agentFor({ agent, thread }: RecordedTurn, { agents, defaultAgent }: Rules): string {
  return thread.external && !agents.has(agent) ? defaultAgent : agent;
}

/** As it was sent. The thread's has what its page sent later. */
export const firstMessageOf = ({ before, thread }: RecordedTurn) =>
  before.queue.find(({ turnId }) => turnId === thread.turnId) ?? thread.message;

/** The conversation with the turn's message as the only one that waits, and as one for an engine to run. */
export function readyToRun(recorded: RecordedTurn, agent: string): Conversation {
  const { before, thread } = recorded;
  const message = firstMessageOf(recorded) ?? {
    turnId: thread.turnId,
    version: thread.startVersion,
    content: '',
  };
  return {
    ...before,
    leaving: List(),
    // Their time has run out since, and the engine would report that.
    openJobs: Map(),
    assignment: undefined,
    queue: List([{ ...message, agent, external: false, isSuperseded: false }]),
  };
}
