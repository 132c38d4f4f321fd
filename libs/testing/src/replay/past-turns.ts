import { List, Map } from 'immutable';
import type { StoredEvent } from '@threadlog/log';
import { isKnownEvent } from '@threadlog/events';
import type { EventData } from '@threadlog/events';
import { evolve, newConversation } from '@threadlog/runtime';
import type { Conversation, Rules, Thread } from '@threadlog/runtime';

/** A completed turn, and its conversation as it was when the turn began. */
export interface RecordedTurn {
  before: Conversation;
  /** The last event behind `before`. */
  head: StoredEvent;
  time: string;
  /** The one that began it. After a handoff the thread's own run has another. */
  agent: string;
  thread: Thread;
  completed: EventData<'ThreadCompleted'>;
}

/** `events` are a whole conversation's. */
export function* recordedTurns(
  events: readonly StoredEvent[],
  wanted: ReadonlySet<string>,
): Generator<RecordedTurn> {
  let state = newConversation(events[0]?.conversationId ?? '');
  let start: Pick<RecordedTurn, 'before' | 'head' | 'time' | 'agent'> | undefined;
  for (const [index, { event }] of events.entries()) {
    const head = events[index - 1];
    const { thread } = state;
    if (isKnownEvent(event) && event.type === 'ThreadStarted' && head)
      start = { before: state, head, time: event.time, agent: event.data.agent };
    if (
      isKnownEvent(event) &&
      event.type === 'ThreadCompleted' &&
      start &&
      thread &&
      wanted.has(thread.turnId)
    )
      yield { ...start, thread, completed: event.data };
    state = evolve(state, event);
  }
}

/** An imported or recorded turn was never run by an agent of any config, so its name may well be unknown. */
export function agentFor({ agent, thread }: RecordedTurn, { agents, defaultAgent }: Rules): string {
  return thread.external && !agents.has(agent) ? defaultAgent : agent;
}

/** The conversation with the turn's message as the only one that waits, and as one for an engine to run. */
export function readyToRun({ before, thread }: RecordedTurn, agent: string): Conversation {
  const { message = { turnId: thread.turnId, version: thread.startVersion, content: '' } } = thread;
  return {
    ...before,
    leaving: List(),
    // Their time has run out since, and the engine would report that.
    openJobs: Map(),
    assignment: undefined,
    queue: List([{ ...message, agent, external: false, isSuperseded: false }]),
  };
}
