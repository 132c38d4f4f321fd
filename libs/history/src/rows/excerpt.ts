import { LIMITS } from '@threadlog/events';
import { phraseOf, WORD, wordsOf } from './search-texts';

export interface Excerpt {
  before: string;
  text: string;
  after: string;
}

const AROUND = { before: 40, after: 100 };
const WINDOW = 1000;
/** Accents and spaces may make a match longer than what was typed. */
const LONGEST_MATCH = 2 * LIMITS.searchCharacters;

/** The first place where one of the phrases is, as it was written. Folding moves positions, so stretches are folded apart. */
export function excerptOf(text: string, phrases: readonly string[]): Excerpt | undefined {
  for (let from = 0; from < text.length; from += WINDOW) {
    const window = text.slice(from, from + WINDOW + 2 * LONGEST_MATCH);
    const folded = phraseOf(wordsOf(window));
    const phrase = phrases.find((wanted) => folded.includes(wanted));
    const found = phrase && placeIn(window, phrase, from > 0);
    if (found) return around(text, from + found.start, from + found.end);
  }
  return undefined;
}

function placeIn(window: string, phrase: string, mayBeginInWord: boolean) {
  const words = [...window.matchAll(WORD)].map(({ index, 0: word }) => ({
    start: index,
    end: index + word.length,
  }));
  const begins = (start: number, end: number) =>
    phraseOf(wordsOf(window.slice(start, end))).startsWith(phrase);
  const reach = Math.min(LONGEST_MATCH, 4 * phrase.length);
  const first = words.find(
    ({ start }, index) => (index > 0 || !mayBeginInWord) && begins(start, start + reach),
  );
  const last = first && words.find(({ end }) => end > first.start && begins(first.start, end));
  return first && last && { start: first.start, end: last.end };
}

function around(whole: string, start: number, end: number): Excerpt {
  const [from, to] = [Math.max(0, start - AROUND.before), end + AROUND.after];
  // A cut may fall within a character.
  const onOneLine = (part: string) => part.replace(/\p{Cs}/gu, '').replace(/\s+/g, ' ');
  return {
    before: (from > 0 ? '…' : '') + onOneLine(whole.slice(from, start)),
    text: onOneLine(whole.slice(start, end)),
    after: onOneLine(whole.slice(end, to)) + (to < whole.length ? '…' : ''),
  };
}
