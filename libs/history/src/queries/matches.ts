// Where a search has found its words, in each conversation of a page.
import { range } from 'es-toolkit/math';
import type { EntityManager } from 'typeorm';
import type { Shape } from '@threadlog/api';
import type { ExecutionRow, TurnRow } from '../entities';
import { textOfAnswer } from '../rows/answers';
import { excerptOf } from '../rows/excerpt';
import { assistantRowId } from '../rows/ids';
import { BEGINNING, END, MOST_ROWS_OF_A_TEXT, phraseOf, searchRowId, termsOf } from '../rows/search-texts';
import { withFileNames } from '../rows/searched';
import type { ConversationSummary } from './conversations';

type Match = NonNullable<Shape<'Conversation'>['match']>;

interface SearchRow {
  conversation_id: string;
  id: string;
}

/** A stored text that a row of the search may have been made from. */
interface Source extends SearchRow {
  turn_id?: string;
  text: string;
}

const BEST_ROWS = `SELECT asked.id AS conversation_id, best.id FROM unnest($1::uuid[]) asked (id), LATERAL (
  SELECT t.id, (SELECT count(*) FROM unnest($2::text[]) term WHERE strpos(' ' || t.words, term) > 0) AS terms
  FROM search_texts t WHERE t.conversation_id = asked.id ORDER BY terms DESC, t.id = asked.id, t.id LIMIT 1) best`;

/** Of a long text, what is searched. */
const ends = (
  column: string,
) => `CASE WHEN length(${column}) <= ${BEGINNING.characters + END.characters} THEN ${column}
  ELSE left(${column}, ${BEGINNING.characters}) || ' ' || right(${column}, ${END.characters}) END`;

/** Only such a text has more than one row. */
const isLong = (column: string) => `octet_length(${column}) > 3000`;

/** By conversation. Run it in the snapshot of the search. */
export async function matchesIn(db: EntityManager, found: ConversationSummary[], query: string) {
  const phrases = termsOf(query).map(phraseOf);
  const matches = new Map<string, Match>();
  if (phrases.length === 0 || found.length === 0) return matches;
  const rows = await db.query<SearchRow[]>(BEST_ROWS, [found.map(({ id }) => id), phrases]);
  const titles = found.map(({ id, title }): Source => ({ conversation_id: id, id, text: title ?? '' }));
  const sources = [...titles, ...(await sourcesWith(db, rows))];
  for (const row of rows) {
    const source = sources.find(({ id }) => id === row.id) ?? (await sourceOfOther(db, row));
    const excerpt = source && excerptOf(source.text, phrases);
    if (excerpt) matches.set(row.conversation_id, { turn_id: source.turn_id, ...excerpt });
  }
  return matches;
}

/** The messages, replies and answers that have these very ids. */
async function sourcesWith(db: EntityManager, rows: SearchRow[]): Promise<Source[]> {
  const wanted = [rows.map(({ conversation_id }) => conversation_id), rows.map(({ id }) => id)];
  const asked = 'unnest($1::uuid[], $2::uuid[]) asked (conversation_id, id)';
  const texts = await db.query<(Source & Pick<TurnRow, 'files'>)[]>(
    `SELECT asked.*, coalesce(t.id, ${V1_TURN}) AS turn_id, CASE WHEN t.user_message_id = asked.id THEN t.files END AS files,
       coalesce(${ends('m.content')}, ${ends('t.user_input')}) AS text
     FROM ${asked} LEFT JOIN conversation_messages m ON m.id = asked.id
     LEFT JOIN turns t ON t.conversation_id = asked.conversation_id AND (asked.id IN (t.user_message_id, t.message_id)
       OR t.steers @> jsonb_build_array(jsonb_build_object('user_message_id', asked.id)))
     WHERE m.id IS NOT NULL OR t.id IS NOT NULL`,
    wanted,
  );
  const answers = await db.query<ExecutionRow[]>(
    `SELECT e.* FROM ${asked} JOIN tool_executions e ON e.id = asked.id`,
    wanted,
  );
  return [
    ...texts.map(({ files, ...source }) => ({ ...source, text: withFileNames(source.text, files ?? []) })),
    ...answers.map((answer) => ({ ...answer, text: textOfAnswer(answer) })),
  ];
}

/** An imported turn goes by the id of its `user` row. */
const V1_TURN = `(SELECT id FROM conversation_messages asking WHERE conversation_id = m.conversation_id AND role = 'user'
  AND created_at <= m.created_at ORDER BY created_at DESC, id = m.id DESC LIMIT 1)`;

/** A later row of a long text, or that of an unfinished reply. Their ids can only be worked out and compared. */
async function sourceOfOther(
  db: EntityManager,
  { conversation_id, id }: SearchRow,
): Promise<Source | undefined> {
  const isItsText = (textId: string) =>
    range(MOST_ROWS_OF_A_TEXT).some((index) => searchRowId(textId, index) === id);
  const candidates = await db.query<{ id: string; is_partial: boolean }[]>(
    `SELECT id, true AS is_partial FROM turns WHERE conversation_id = $1 AND partial_text IS NOT NULL
     UNION ALL SELECT user_message_id, false FROM turns WHERE conversation_id = $1 AND state <> 'completed' AND ${isLong('user_input')}
     UNION ALL SELECT id, false FROM conversation_messages WHERE conversation_id = $1 AND ${isLong('content')}`,
    [conversation_id],
  );
  const found = candidates.find((one) =>
    isItsText(one.is_partial ? assistantRowId(conversation_id, one.id) : one.id),
  );
  if (!found) return undefined;
  if (!found.is_partial) return (await sourcesWith(db, [{ conversation_id, id: found.id }]))[0];
  const [partial] = await db.query<Source[]>(
    `SELECT conversation_id, id, id AS turn_id, ${ends('partial_text')} AS text FROM turns WHERE conversation_id = $1 AND id = $2`,
    [conversation_id, found.id],
  );
  return partial;
}
