// How models mark reasoning in their text. It shows when their server has no parser for it.
import { withoutCode } from './markers';

const HARMONY_OPEN = '<|channel|>analysis<|message|>';
const HARMONY_FINAL = '<|channel|>final<|message|>';

const PAIRS: [open: string, close: string][] = [
  ['<think>', '</think>'],
  ['<thinking>', '</thinking>'],
  ['<thought>', '</thought>'],
  ['<reasoning>', '</reasoning>'],
  ['<seed:think>', '</seed:think>'],
  ['<mm:think>', '</mm:think>'],
  ['[THINK]', '[/THINK]'],
  ['◁think▷', '◁/think▷'],
  ['<|open|>think<|sep|>', '<|close|>think<|sep|>'],
  ['<|START_THINKING|>', '<|END_THINKING|>'],
  ['<|channel>thought', '<channel|>'],
];

/** By the tag that opens reasoning, the one that closes it. */
export const CLOSING_TAGS = new Map([...PAIRS, [HARMONY_OPEN, '<|end|>']]);

/** By a tag that may close reasoning that nothing opened, its pair. `<|end|>` alone also ends other models' replies. */
export const OPENING_TAGS = new Map([
  ...PAIRS.map(([open, close]) => [close, open] as const),
  [`<|end|><|start|>assistant${HARMONY_FINAL}`, HARMONY_OPEN],
]);

/** Some models put these around the reply itself. */
export const REPLY_OPENINGS = [
  '<|start|>assistant',
  HARMONY_FINAL,
  '<|START_RESPONSE|>',
  '<|open|>response<|sep|>',
];
export const REPLY_CLOSINGS = [
  '<|return|>',
  '<|end|>',
  '<|END_RESPONSE|>',
  '<|close|>response<|sep|>',
  '<|close|>message<|sep|>',
];

/** How much of what follows a closing tag `isOnlyMentioned` needs. */
export const LOOKAHEAD = 2;

/** A closing tag is part of the reply if it has its pair, or stands in code, in JSON, in quotes or within a sentence. */
export function isOnlyMentioned(before: string, tag: string, after: string): boolean {
  const open = OPENING_TAGS.get(tag) ?? tag;
  if (before.includes(open) || /^\s*(\{\s*"|\[\s*[{"])/.test(before)) return true;
  if (!withoutCode(before + tag).endsWith(tag)) return true;
  const last = before.slice(-2);
  if (/["'“‘«(*]$/.test(last) && /^["'”’»)*]/.test(after)) return true;
  const isASubject = /(^|\s)$/.test(last) && /^ \p{Ll}/u.test(after);
  const followsAWord = /[\p{L}\p{N},:] $/u.test(last);
  return isASubject || (followsAWord && !/^ ?[\n\p{Lu}]/u.test(after));
}

/** A server that drops special tokens leaves only the names of harmony's channels. */
export function partsOfBareHarmony(text: string): { reasoning: string; reply: string } | undefined {
  const [start, final] = ['analysis', 'assistantfinal'];
  const end = text.startsWith(start) ? text.indexOf(final) : -1;
  return end < 0
    ? undefined
    : { reasoning: text.slice(start.length, end), reply: text.slice(end + final.length) };
}
