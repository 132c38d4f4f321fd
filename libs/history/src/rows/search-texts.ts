// Words are found here and not by PostgreSQL, whose parser and letter case depend on the server's locale.
import { hash } from 'node:crypto';
import { range } from 'es-toolkit/math';
import { deriveId, LIMITS } from '@threadlog/events';
import type { HeadRow, SearchTextRow } from '../entities';
import { storableText } from './storable';

/** These scripts put no spaces between words, or join particles to them, so each character counts as one. */
const UNSPACED =
  'Han Hiragana Katakana Hangul Bopomofo Yi Thai Lao Khmer Myanmar Tibetan Javanese Balinese Tai_Tham'
    .split(' ')
    .map((script) => `\\p{sc=${script}}`)
    .join('');
/** Other scripts join their own prefixes and endings to these, as in `503が`, `ב503` or `SMSकर`. */
const LATIN_OR_DIGIT = '\\p{sc=Latin}\\p{N}';
const LONGEST_WORD = 48;
const runOf = (characters: string) => `[[${characters}]--[${UNSPACED}]]{1,${LONGEST_WORD}}`;
/** A run of letters, or any other single character, so that `%` or `ZX-4471` can be found as well. */
export const WORD = new RegExp(
  `${runOf(`${LATIN_OR_DIGIT}\\u0300-\\u036f`)}|${runOf(`[\\p{L}\\p{M}]--[${LATIN_OR_DIGIT}]`)}|\\S`,
  'gv',
);
const ACCENTS_AND_INVISIBLES = /[\u0300-\u036f]|\p{Default_Ignorable_Code_Point}/gu;
const PLAIN_ASCII = /^[\t\n\r -~]*$/;

/** Normalising a run of marks takes time by the square of its length, and no script has one this long. */
const MARK = '[\\p{M}\\p{Default_Ignorable_Code_Point}\\uff9e\\uff9f]';
const LONG_RUN_OF_MARKS = new RegExp(`(${MARK}{32})${MARK}+`, 'gu');

/**
 * A long text is searched at both ends, since a request comes first or last. Characters bound the work of finding
 * its words, and different words that of indexing them. They are no setting, because a rebuild must give the same rows.
 */
export const BEGINNING = { characters: 65_536, differentWords: 2000 };
export const END = { characters: 16_384, differentWords: 500 };
/** A row's words must fit in one tsvector, which holds 1 MB. */
const WORDS_PER_ROW = 3000;
export const MOST_ROWS_OF_A_TEXT = Math.ceil((BEGINNING.characters + END.characters + 1) / WORDS_PER_ROW);
/** So that no search term falls between two rows. */
const OVERLAP = LIMITS.searchCharacters;

/** Those that are searched. They are the same for every letter case, with or without accents. */
export function wordsOf(text: string): string[] {
  // Folding can make one character eighteen, so the text is cut before and after.
  const ends = endsOfText(text);
  const plain = PLAIN_ASCII.test(ends) ? ends.toLowerCase() : endsOfText(folded(ends));
  return endsOfWords(plain.match(WORD) ?? []);
}

/** The words of each part of a query. */
export function termsOf(query: string): string[][] {
  return query
    .split(/\s+/)
    .map(wordsOf)
    .filter((words) => words.length > 0);
}

/** What a row's words, after a space, must contain. */
export const phraseOf = (words: string[]) => ` ${words.join(' ')}`;

function endsOfText(text: string): string {
  if (text.length <= BEGINNING.characters + END.characters) return text;
  return storableText(`${text.slice(0, BEGINNING.characters)} ${text.slice(-END.characters)}`);
}

function endsOfWords(words: string[]): string[] {
  if (words.length <= BEGINNING.differentWords + END.differentWords) return words;
  const seen = new Set<string>();
  const untilSeen = (some: string[], most: number) => {
    const taken: string[] = [];
    for (const word of some) {
      if (seen.size === most && !seen.has(word)) break;
      seen.add(word);
      taken.push(word);
    }
    return taken;
  };
  const beginning = untilSeen(words, BEGINNING.differentWords);
  const end = untilSeen(words.slice(beginning.length).reverse(), seen.size + END.differentWords);
  return beginning.concat(end.reverse());
}

function folded(text: string): string {
  const safe = storableText(text).replace(LONG_RUN_OF_MARKS, '$1');
  const plain = safe.normalize('NFKD').replace(ACCENTS_AND_INVISIBLES, '');
  // By way of upper case, ß is ss. The two forms of sigma depend on where a word ends.
  return plain.toLowerCase().toUpperCase().toLowerCase().replaceAll('ς', 'σ').normalize('NFC');
}

export const ownerKeyOf = (userId: string) => hash('sha256', storableText(userId), 'base64url').slice(0, 6);

export const searchRowId = (textId: string, index: number) =>
  index === 0 ? textId : deriveId(textId, index);

type Owned = Pick<HeadRow, 'conversation_id' | 'user_id'>;

/** `textId` is the id of the message's row, whether or not it has one yet. */
export function searchTexts(
  { conversation_id, user_id }: Owned,
  textId: string,
  text: string,
): SearchTextRow[] {
  return searchRows({ conversation_id, id: textId, owner_key: ownerKeyOf(user_id) }, wordsOf(text));
}

export function searchRows(
  { conversation_id, id: textId, owner_key }: Pick<SearchTextRow, 'conversation_id' | 'id' | 'owner_key'>,
  words: string[],
): SearchTextRow[] {
  return range(0, words.length, WORDS_PER_ROW).map((first, index) => ({
    conversation_id,
    id: searchRowId(textId, index),
    owner_key,
    words: words.slice(first, first + WORDS_PER_ROW + OVERLAP).join(' '),
    is_indexed: false,
  }));
}

/** One row, which the next title replaces. A title that was taken from the first message needs none. */
export function titleText(owned: Owned, title: string): SearchTextRow[] {
  return searchTexts(owned, owned.conversation_id, title).slice(0, 1);
}
