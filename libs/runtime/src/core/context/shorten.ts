import { countBy } from 'es-toolkit/array';
import { clamp } from 'es-toolkit/math';
import { asParagraphs } from '@threadlog/turn';
import { filesOf, plainReply, withFilesLeftOut } from '../messages';
import type { Message, TurnMessages } from '../messages';
import { sizeOf } from './size';

const SHORTEST_CUT = 128;
const LONGEST_OLD_RESULT = 1000;
/** What was said in a turn of this size is never cut, however small the limit. */
const SMALL_TURN = 2000;

const NO_ROOM = 'it did not fit the context';

export function clip(text: string, most: number): string {
  if (text.length <= most + SHORTEST_CUT) return text;
  return `${text.slice(0, most).toWellFormed()}\n[Shortened to fit the context: this is the beginning of ${text.length} characters]`;
}

function withResultsCut(turn: TurnMessages, most: number): Message[] {
  return turn.map((message) =>
    message.role === 'tool'
      ? {
          ...message,
          results: message.results.map((result) => ({ ...result, text: clip(result.text, most) })),
        }
      : message,
  );
}

/** Arguments must stay a JSON object, so their beginning goes into one. */
function withArgumentsCut(turn: TurnMessages, most: number): Message[] {
  const cut = (text: string) =>
    clip(text, most) === text ? text : JSON.stringify({ shortened: clip(text, most) });
  return turn.map((message) =>
    message.role === 'assistant'
      ? {
          ...message,
          calls: message.calls.map((call) => ({ ...call, arguments_text: cut(call.arguments_text) })),
        }
      : message,
  );
}

/**
 * A turn with its largest results cut, and if that is not enough its largest arguments and its tools' images.
 *
 * They are cut at a power of two, so that the next step most often cuts them alike.
 */
export function fitted(turn: TurnMessages, characters: number): TurnMessages {
  const isSmallEnough = (candidate: TurnMessages) => sizeOf(candidate).characters <= characters;
  const withBothCut = (whole: TurnMessages, most: number) =>
    withArgumentsCut(withResultsCut(whole, most), most);
  let shortest = turn;
  for (const cut of [withResultsCut, withBothCut]) {
    const longest = Math.max(SHORTEST_CUT, 2 ** Math.floor(Math.log2(characters)));
    for (let most = longest; most >= SHORTEST_CUT && !isSmallEnough(shortest); most /= 2)
      shortest = cut(turn, most);
  }
  if (isSmallEnough(shortest)) return shortest;
  const ofTools = new Set(turn.filter(({ role }) => role === 'tool').flatMap(filesOf));
  return withFilesLeftOut(shortest, NO_ROOM, (file) => ofTools.has(file));
}

const longestOldText = (room: number) => clamp(Math.floor(room / 100), SHORTEST_CUT, LONGEST_OLD_RESULT);

/** An early step of the turn under way. Its reasoning stays, since providers check that until the turn ends. */
export function shortenedStep(step: TurnMessages, room: number): TurnMessages {
  const most = longestOldText(room);
  return withFilesLeftOut(withArgumentsCut(withResultsCut(step, most), most), NO_ROOM);
}

const shortenedTurns = new WeakMap<TurnMessages, { room: number; turn: TurnMessages }>();

/** An ended turn without its reasoning and its long results. It takes at most about a quarter of the `room`. */
export function shortened(turn: TurnMessages, room: number): TurnMessages {
  const known = shortenedTurns.get(turn);
  if (known?.room === room) return known.turn;
  const most = longestOldText(room);
  const share = Math.max(Math.floor(room / 4), SMALL_TURN);
  const cut = withArgumentsCut(withResultsCut(turn, most), most).map(withoutReasoning);
  const withoutFiles = withFilesLeftOut(cut, NO_ROOM);
  const short =
    [cut, withoutFiles].find((candidate) => sizeOf(candidate).characters <= share) ??
    onlyWhatWasSaid(withoutFiles, share);
  shortenedTurns.set(turn, { room, turn: short });
  return short;
}

/** Signatures go with it, since they hold only for the whole. */
function withoutReasoning(message: Message): Message {
  if (message.role !== 'assistant' || message.reasoning.length === 0) return message;
  return { role: 'assistant', text: message.text, reasoning: [], calls: message.calls };
}

/** The model is still told which tools ran, or it might run them again. */
export function noteOfCalls(messages: TurnMessages): string {
  const counts = countBy(
    messages.flatMap((message) => (message.role === 'assistant' ? message.calls : [])),
    (call) => `"${call.action_name}"`,
  );
  const calls = Object.entries(counts)
    .map(([name, count]) => `${count} of ${name}`)
    .join(', ');
  return calls && `[Tool calls left out to fit the context: ${clip(calls, LONGEST_OLD_RESULT)}]`;
}

function onlyWhatWasSaid(turn: TurnMessages, characters: number): TurnMessages {
  const note = noteOfCalls(turn);
  const said = asParagraphs(turn.filter((message) => message.role === 'assistant'));
  const half = Math.floor(characters / 2);
  const asked = turn.flatMap((message) =>
    message.role === 'user' ? { ...message, text: clip(message.text, half) } : [],
  );
  return [...asked, plainReply([note, clip(said, half)].filter(Boolean).join('\n\n'))];
}
