import { flatten } from 'es-toolkit/array';
import { sumBy } from 'es-toolkit/math';
import { messagesOf } from '../messages';
import type { Message, TurnMessages } from '../messages';
import type { Conversation, Released, Run, Summary, Thread } from '../state';
import { keptSteps, stepsIn } from './kept-steps';
import { keptTurns } from './kept-turns';
import { notesMessages } from './notes';
import type { ShownNote } from './notes';
import { clip } from './shorten';
import { roomKey, roomOf, sizeOf, sizeOfEnded, WHOLE_CONTEXT } from './size';
import type { ContextLimit } from './size';

/** What a step's request is made from. */
export interface Context {
  /** Empty for a member, which sees only its own run. With a summary, the turns after it. */
  past: readonly TurnMessages[];
  /** Set if turns before `past` count, and the state has released them. */
  released?: Released['kept'];
  summary?: Summary;
  current: TurnMessages;
  /** How many of the run's steps `current` has a summary of. */
  summarisedSteps: number;
  /** They are never summarised, since a summary would keep a copy of them. */
  notes?: readonly ShownNote[];
}

const LEFT_OUT: Message = {
  role: 'user',
  text: '[Earlier turns of this conversation were left out to fit the context]',
};
const SHORTEST_SUMMARY = 2000;
/** A long turn leaves the latest turns before it this much of the room, since its task may be in them. */
const SHARE_OF_PAST = 0.125;

export function contextOf(
  conversation: Conversation,
  thread: Thread,
  run: Run,
  usesSummary = false,
): Context {
  const current = messagesOf(thread, run);
  const summarisedSteps = run.summary?.steps ?? 0;
  if (run.parentCallId) return { past: [], current, summarisedSteps };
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
  return { past, released, summary, current: [...note, ...current], summarisedSteps };
}

/** Whether a request within this limit can be made from it. If not, the whole conversation must be read again. */
export const serves = ({ released }: Context, limit: ContextLimit) =>
  released?.has(roomKey(roomOf(limit))) ?? true;

/** Turns stay or go whole, so a call is never parted from its result. */
export function messagesWithin(context: Context, limit = WHOLE_CONTEXT): Message[] {
  const preface = prefaceOf(context, limit);
  const room = roomOf(limit);
  const earlier = context.released?.get(roomKey(room));
  const most = roomOfCurrent(context, limit);
  const ofPast =
    sumBy(context.past, (turn) => sizeOfEnded(turn).characters) + (earlier?.size.characters ?? 0);
  const share = most - Math.min(ofPast, Math.floor(most * SHARE_OF_PAST));
  const current = keptSteps(context.current, share, most);
  const size = sizeOf([...preface, ...current]);
  // Turns that made way for a long one do not return each time that it is cut, which would change the prefix again.
  if (current !== context.current)
    size.characters = Math.max(size.characters, sizeOf(preface).characters + share);
  const { turns, leftOut } = keptTurns(context.past, size, room, earlier);
  const note = leftOut > 0 && limit.window !== undefined ? [LEFT_OUT] : [];
  return flatten([preface, note, ...turns, current]);
}

/** The message is never cut, so beside a very long one its steps still get half of the config's limit. */
export function roomOfCurrent(context: Context, limit: ContextLimit): number {
  const { characters, window = Infinity } = limit;
  const preface = sizeOf(prefaceOf(context, limit)).characters;
  const opening = sizeOf(stepsIn(context.current).opening).characters;
  return Math.max(1, Math.min(Math.max(characters - preface, opening + characters / 2), window - preface));
}

/** What comes before the turns. It seldom changes, so providers can cache it with them. */
export function prefaceOf(context: Context, limit: ContextLimit): Message[] {
  return [...notesMessages(context.notes ?? [], limit), ...summaryMessages(context, limit)];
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
