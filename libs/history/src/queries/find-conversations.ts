import { sortBy, uniq } from 'es-toolkit/array';
import type { EntityManager } from 'typeorm';
import type { HeadRow } from '../entities';
import { ownerKeyOf, phraseOf, termsOf } from '../rows/search-texts';
import { isListed } from './conversations';
import type { ConversationSummary } from './conversations';
import { isHeadOf, tenantIs } from './owners';

/** A filter that is absent matches all. A null tenant matches those who have none. */
export interface ConversationSearch {
  userId?: string;
  tenant?: string | null;
  withHidden: boolean;
  /** An agent, or `human`. No hidden conversation matches it. */
  assignedTo?: string;
  /** With `assignedTo`, for an operator, who may not operate their own. */
  exceptUserId?: string;
  /** Each part between spaces must begin a word of the title or of a message. */
  text?: string;
  after?: { time: string; id: string };
  limit: number;
}

export type FoundConversation = ConversationSummary & Pick<HeadRow, 'tenant' | 'hidden'>;

/** For each result that is wanted, so many of the newest conversations are read through at first. */
const READ_PER_RESULT = 5;
/** And so many matches are taken from the index for each of those, since a match costs far less. */
const MATCHES_PER_READ = 8;
const GROWTH = 4;
const TERMS_LOOKED_UP = 3;

// As in the indexes.
const WORDS = "array_to_tsvector(string_to_array(words, ' '))";
const OWNERS_WORDS =
  "array_to_tsvector(string_to_array(owner_key || replace(words, ' ', ' ' || owner_key), ' '))";

const IN_SCOPE = `JOIN conversation_heads h ON h.conversation_id = c.id
  WHERE ($1::text IS NULL OR c.user_id = $1) AND ($2 OR ${isHeadOf('h', 'coalesce($1, h.user_id)', '$3::text')})
  AND ${isListed('c')} AND ($4 OR NOT h.hidden) AND c.last_activity <= $5 AND (c.last_activity, c.id) < ($5, $6)`;
const FIELDS = 'c.*, h.state, h.title, h.turn_count, h.tenant, h.hidden, h.assigned_to';
const NEWEST_FIRST = 'ORDER BY c.last_activity DESC, c.id DESC';
const NEWEST = `conversations c ${IN_SCOPE} ${NEWEST_FIRST} LIMIT $9`;
// `OFFSET 0` keeps a subquery apart, or the planner would go through all conversations in order to find these few.
const LISTED = `(SELECT * FROM (SELECT * FROM conversations WHERE id = ANY($9) OFFSET 0) c ${NEWEST_FIRST} OFFSET 0) c
  ${IN_SCOPE} ${NEWEST_FIRST} OFFSET 0`;
const HAS_EVERY_TERM = `NOT EXISTS (SELECT FROM unnest($8::text[]) term WHERE NOT EXISTS (
  SELECT FROM search_texts t WHERE t.conversation_id = c.id AND strpos(' ' || t.words, term) > 0 OFFSET 0))`;

// These are found by the heads' index, and then sorted, since they are few among all.
const ASSIGNED = `(SELECT c.* FROM conversation_heads h JOIN conversations c ON c.id = h.conversation_id
  WHERE assigned_to = $9 AND NOT hidden AND ($2 OR ${tenantIs('tenant', '$3::text')})
  AND ($1::text IS NULL OR h.user_id = $1)
  AND h.user_id IS DISTINCT FROM $10::text OFFSET 0) c
  ${IN_SCOPE} ${NEWEST_FIRST} OFFSET 0`;

const FIRST_PAGE = { time: 'infinity', id: 'ffffffff-ffff-ffff-ffff-ffffffffffff' };

/**
 * Most recently active first. The index finds a rare word at once, but lists every use of a common one, which soon
 * fills the page from the newest conversations. Nothing says beforehand which a word is, so both ways are tried in
 * turn, each time with more effort. Run it in one snapshot.
 */
export async function findConversations(
  db: EntityManager,
  search: ConversationSearch,
): Promise<FoundConversation[]> {
  const { userId = null, tenant, withHidden, text = '', after = FIRST_PAGE, limit } = search;
  const scope = [userId, tenant === undefined, tenant ?? null, withHidden, after.time, after.id, limit];
  const terms = termsOf(text);
  const phrases = uniq(terms.map(phraseOf));
  const matching = (candidates: string, ...bounds: unknown[]) =>
    db.query<FoundConversation[]>(
      `SELECT * FROM (SELECT ${FIELDS} FROM ${candidates}) c WHERE ${HAS_EVERY_TERM} ${NEWEST_FIRST} LIMIT $7`,
      [...scope, phrases, ...bounds],
    );
  const { assignedTo, exceptUserId } = search;
  if (assignedTo !== undefined) return matching(ASSIGNED, assignedTo, exceptUserId);
  if (terms.length === 0)
    return db.query(`SELECT ${FIELDS} FROM conversations c ${IN_SCOPE} ${NEWEST_FIRST} LIMIT $7`, scope);

  // Each query below reads few rows by an index. On a wrong estimate the planner would read a whole table instead.
  await db.query(`SET LOCAL enable_seqscan = off; SET LOCAL enable_mergejoin = off; SET LOCAL enable_hashjoin = off;
    SET LOCAL max_parallel_workers_per_gather = 0`);
  const hasMoreThan = async (count: number) => {
    const beyond = `SELECT FROM conversations c ${IN_SCOPE} ${NEWEST_FIRST} OFFSET $7 LIMIT 1`;
    return (await db.query<unknown[]>(beyond, scope.with(-1, count))).length > 0;
  };
  const rarest = sortBy(terms, [(words) => -likelyRarity(words)]).slice(0, TERMS_LOOKED_UP);
  for (let read = limit * READ_PER_RESULT; ; read *= GROWTH) {
    const recent = await matching(NEWEST, read);
    // The index knows a user id but no tenant, so it is asked only if there are conversations left to find.
    if (recent.length === limit || !(await hasMoreThan(read))) return recent;
    for (const term of rarest) {
      const ids = await lookUp(db, userId, term, read * MATCHES_PER_READ);
      if (ids?.length === 0) return [];
      if (ids) return matching(LISTED, ids);
    }
  }
}

/**
 * The conversations that have a term's words, in whatever order. Undefined if over `most` texts do.
 * Texts that wait to be indexed are read through, so a message is found as soon as it is in the tables.
 */
async function lookUp(db: EntityManager, userId: string | null, words: string[], most: number) {
  const [indexed, ownerKey] = userId === null ? [WORDS, null] : [OWNERS_WORDS, ownerKeyOf(userId)];
  const [{ texts, ids }] = await db.query<[{ texts: number; ids: string[] | null }]>(
    `SELECT count(*) AS texts, CASE WHEN count(*) <= $2 THEN array_agg(conversation_id) END AS ids FROM (
       SELECT conversation_id FROM search_texts WHERE is_indexed AND ${indexed} @@ $1::tsquery
       UNION ALL SELECT conversation_id FROM search_texts
       WHERE NOT is_indexed AND ($3::text IS NULL OR owner_key = $3) AND strpos(' ' || words, $4) > 0
       LIMIT $2 + 1) matches`,
    [toTsQuery(words, ownerKey ?? ''), most, ownerKey, phraseOf(words)],
  );
  return texts > most ? undefined : uniq(ids ?? []);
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
