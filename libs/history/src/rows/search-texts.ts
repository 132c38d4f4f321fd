// Words are found here and not by PostgreSQL, whose parser and letter case depend on the server's locale.
import { hash } from 'node:crypto';
import { range } from 'es-toolkit/math';
import { deriveId, LIMITS } from '@threadlog/events';
import type { HeadRow, SearchTextRow } from '../entities';
import { storableText } from './storable';

/** These scripts put no spaces between words, so each character counts as one. */
const UNSPACED =
  '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}';
const LONGEST_WORD = 48;
/** A run of letters and digits, or any other single character, so that `%` or `ZX-4471` can be found as well. */
const WORD = new RegExp(`[[\\p{L}\\p{N}\\p{M}]--[${UNSPACED}]]{1,${LONGEST_WORD}}|\\S`, 'gv');
const ACCENTS_AND_INVISIBLES = /[\u0300-\u036f]|\p{Default_Ignorable_Code_Point}/gu;
const PLAIN_ASCII = /^[\t\n\r -~]*$/;

const SEARCHED_CHARACTERS = 1024 * 1024;
/** A row's words must fit in one tsvector, which holds 1 MB. */
const WORDS_PER_ROW = 3000;
/** So that no search term falls between two rows. */
const OVERLAP = LIMITS.searchCharacters;

/** The same for every letter case, with or without accents. */
export function wordsOf(text: string): string[] {
  return (PLAIN_ASCII.test(text) ? text.toLowerCase() : folded(text)).match(WORD) ?? [];
}

function folded(text: string): string {
  const plain = storableText(text).normalize('NFKD').replace(ACCENTS_AND_INVISIBLES, '');
  // By way of upper case, ß is ss. The two forms of sigma depend on where a word ends.
  return plain.toLowerCase().toUpperCase().toLowerCase().replaceAll('ς', 'σ').normalize('NFC');
}

export const ownerKeyOf = (userId: string) => hash('sha256', storableText(userId), 'base64url').slice(0, 6);

type Owned = Pick<HeadRow, 'conversation_id' | 'user_id'>;

/** `textId` is the id of the message's row, whether or not it has one yet. */
export function searchTexts(
  { conversation_id, user_id }: Owned,
  textId: string,
  text: string,
): SearchTextRow[] {
  const words = wordsOf(text.slice(0, SEARCHED_CHARACTERS));
  const owner_key = ownerKeyOf(user_id);
  return range(0, words.length, WORDS_PER_ROW).map((first, index) => ({
    conversation_id,
    id: index === 0 ? textId : deriveId(textId, index),
    owner_key,
    words: words.slice(first, first + WORDS_PER_ROW + OVERLAP).join(' '),
  }));
}

/** One row, which the next title replaces. A title that was taken from the first message needs none. */
export function titleText(owned: Owned, title: string): SearchTextRow[] {
  return searchTexts(owned, owned.conversation_id, title).slice(0, 1);
}
