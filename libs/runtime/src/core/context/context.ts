import { flatten } from 'es-toolkit/array';
import { messagesOf } from '../messages';
import type { Message, TurnMessages } from '../messages';
import type { Conversation, Released, Run, Summary, Thread } from '../state';
import { keptTurns } from './kept-turns';
import { clip, fitted } from './shorten';
import { roomKey, roomOf, sizeOf, WHOLE_CONTEXT } from './size';
import type { ContextLimit } from './size';

/** What a step's request is made from. */
export interface Context {
  /** Empty for a member, which sees only its own run. With a summary, the turns after it. */
  past: readonly TurnMessages[];
  /** Set if turns before `past` count, and the state has released them. */
  released?: Released['kept'];
  summary?: Summary;
  current: TurnMessages;
}

const LEFT_OUT: Message = {
  role: 'user',
  text: '[Earlier turns of this conversation were left out to fit the context]',
};
const SHORTEST_SUMMARY = 2000;

export function contextOf(
  conversation: Conversation,
  thread: Thread,
  run: Run,
  usesSummary = false,
): Context {
  const current = messagesOf(thread, run);
  if (run.parentCallId) return { past: [], current };
  const summary = usesSummary ? conversation.summaries.last() : undefined;
  const first = summary?.turns ?? 0;
  const { turns: releasedTurns = 0, kept } = conversation.released ?? {};
  const released = releasedTurns <= first ? undefined : usesSummary ? kept?.clear() : kept;
  const past = conversation.past
    .slice(Math.max(first, releasedTurns))
    .toArray()
    .map(({ messages }) => messages);
  const ofPage = thread.message?.page_context;
  const note: Message[] = ofPage
    ? [{ role: 'user', text: `[What the user's page says of itself]\n${ofPage}` }]
    : [];
  return { past, released, summary, current: [...note, ...current] };
}

/** Whether a request within this limit can be made from it. If not, the whole conversation must be read again. */
export const serves = ({ released }: Context, limit: ContextLimit) =>
  released?.has(roomKey(roomOf(limit))) ?? true;

/** Turns stay or go whole, so a call is never parted from its result. */
export function messagesWithin(context: Context, limit = WHOLE_CONTEXT): Message[] {
  const summary = summaryMessages(context, limit);
  const { window } = limit;
  const current =
    window === undefined
      ? context.current
      : fitted(context.current, Math.max(1, window - sizeOf(summary).characters));
  const room = roomOf(limit);
  const earlier = context.released?.get(roomKey(room));
  const { turns, leftOut } = keptTurns(context.past, sizeOf([...summary, ...current]), room, earlier);
  const note = leftOut > 0 && window !== undefined ? [LEFT_OUT] : [];
  return flatten([summary, note, ...turns, current]);
}

export const longestSummary = (limit: ContextLimit) =>
  Math.max(Math.floor(roomOf(limit).characters / 5), SHORTEST_SUMMARY);

/** It goes in as a user's message, and not among the instructions, since users' words are in it. */
export function summaryMessages({ summary }: Context, limit: ContextLimit): Message[] {
  if (!summary) return [];
  return [
    {
      role: 'user',
      text: `[Notes on the earlier part of this conversation]\n${clip(summary.summary, longestSummary(limit))}`,
    },
  ];
}
