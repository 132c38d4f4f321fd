import { sortBy, uniq } from 'es-toolkit/array';
import type { EntityManager } from 'typeorm';
import type { HeadRow } from '../entities';
import { ownerKeyOf, wordsOf } from '../rows/search-texts';
import type { ConversationSummary } from './conversations';

/** A filter that is absent matches all. A null tenant matches those who have none. */
export interface ConversationSearch {
  userId?: string;
  tenant?: string | null;
  withHidden: boolean;
  /** Each part between spaces must begin a word of the title or of a message. */
  text?: string;
  after?: { time: string; id: string };
  limit: number;
}

export type FoundConversation = ConversationSummary & Pick<HeadRow, 'tenant' | 'hidden'>;

/** So many of the newest conversations are read through before the index is asked, for each one that is wanted. */
const READ_PER_RESULT = 5;

// As in the indexes.
const WORDS = "array_to_tsvector(string_to_array(words, ' '))";
const OWNERS_WORDS =
  "array_to_tsvector(string_to_array(owner_key || replace(words, ' ', ' ' || owner_key), ' '))";

const IN_SCOPE = `conversations c JOIN conversation_heads h ON h.conversation_id = c.id
  WHERE ($1::text IS NULL OR c.user_id = $1) AND ($2 OR h.tenant IS NOT DISTINCT FROM $3) AND ($4 OR NOT h.hidden)
  AND c.last_activity <= $5 AND (c.last_activity, c.id) < ($5, $6)`;
const FIELDS = 'c.*, h.state, h.title, h.turn_count, h.tenant, h.hidden';
const NEWEST_FIRST = 'ORDER BY c.last_activity DESC, c.id DESC';
const HAS_EVERY_TERM = `NOT EXISTS (SELECT FROM unnest($8::text[]) term WHERE NOT EXISTS (
  SELECT FROM search_texts t WHERE t.conversation_id = c.id AND strpos(' ' || t.words, term) > 0 OFFSET 0))`;

const FIRST_PAGE = { time: 'infinity', id: 'ffffffff-ffff-ffff-ffff-ffffffffffff' };

/**
 * Most recently active first. The index finds a rare word at once, but must list every use of a common one, and
 * a common one soon fills the page from the newest conversations. So those are tried first. Run it in one snapshot.
 */
export async function findConversations(
  db: EntityManager,
  search: ConversationSearch,
): Promise<FoundConversation[]> {
  const { userId = null, tenant, withHidden, text = '', after = FIRST_PAGE, limit } = search;
  const scope = [userId, tenant === undefined, tenant ?? null, withHidden, after.time, after.id, limit];
  const terms = text
    .split(/\s+/)
    .map(wordsOf)
    .filter((words) => words.length > 0);
  const newest = (count: string) => `SELECT ${FIELDS} FROM ${IN_SCOPE} ${NEWEST_FIRST} LIMIT ${count}`;
  const [rarest] = sortBy(terms, [(words) => -likelyRarity(words)]);
  if (!rarest) return db.query(newest('$7'), scope);

  // Without statistics, or for a common word, the planner would work out the words of every row.
  await db.query('SET LOCAL enable_seqscan = off; SET LOCAL jit = off');
  const values = [...scope, uniq(terms.map((words) => ` ${words.join(' ')}`))];
  const recent = await db.query<FoundConversation[]>(
    `SELECT * FROM (${newest(`$7 * ${READ_PER_RESULT}`)}) c WHERE ${HAS_EVERY_TERM} ${NEWEST_FIRST} LIMIT $7`,
    values,
  );
  if (recent.length === limit) return recent;
  const [indexed, prefix] = userId === null ? [WORDS, ''] : [OWNERS_WORDS, ownerKeyOf(userId)];
  return db.query(
    `WITH matches AS MATERIALIZED (SELECT conversation_id FROM search_texts WHERE ${indexed} @@ $9::tsquery)
     SELECT * FROM (
       SELECT ${FIELDS} FROM ${IN_SCOPE} AND c.id = ANY (ARRAY(SELECT DISTINCT conversation_id FROM matches))
       ${NEWEST_FIRST} OFFSET 0
     ) c WHERE ${HAS_EVERY_TERM} ${NEWEST_FIRST} LIMIT $7`,
    [...values, toTsQuery(rarest, prefix)],
  );
}

/** Ids are rarer than words, and long words than short ones. */
function likelyRarity(words: string[]): number {
  const text = words.join('');
  return text.length + (text.match(/\d/g)?.length ?? 0) * 2;
}

/** Quoted, so that no character has a meaning. The last word may be unfinished. */
function toTsQuery(words: string[], prefix: string): string {
  return `${words.map((word) => `'${(prefix + word).replace(/['\\]/g, '$&$&')}'`).join(' & ')}:*`;
}
