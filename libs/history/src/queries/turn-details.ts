import { In } from 'typeorm';
import type { EntityManager } from 'typeorm';
import { LIMITS } from '@threadlog/events';
import { TurnRow } from '../entities';
import type { CutStepRow, ExecutionRow, GateRow, MemberRunRow, ModelStepRow } from '../entities';
import { TABLES } from '../writing/tables';

export interface TurnDetails {
  /** Oldest first, and those that have not begun last. */
  turns: TurnRow[];
  /** The `user` row of the newest turn that was asked for and did not fit. No earlier one is here either. */
  leftOut?: string;
  /** The one turn here that has begun is larger than a page, and its long texts are cut. */
  isAbridged: boolean;
  executions: (ExecutionRow & { is_output_cut?: boolean | null })[];
  memberRuns: MemberRunRow[];
  modelSteps: ModelStepRow[];
  cutSteps: CutStepRow[];
  /** Open and closed ones. */
  gates: GateRow[];
}

/** By table, the columns that can be long. */
const LONG = {
  tool_executions: { text: ['output_result', 'error_message'], json: ['input_params'] },
  message_steps: { text: ['prediction'], json: ['tool_call'] },
  model_steps: { text: ['remark', 'reasoning'], json: [] },
  cut_steps: { text: ['reasoning'], json: [] },
  gates: { text: ['parameters', 'description', 'reason'], json: [] },
};
type DetailTable = keyof typeof LONG;

/** About what a row's other columns take in an answer. */
const ROW_BYTES = 512;
const TURNS_WEIGHED_AT_ONCE = 50;
const SHORTEST_CUT = 200;
const IN_TURNS = "conversation_id = $1 AND created_at BETWEEN $2 AND coalesce($3::timestamptz, 'infinity')";

const spanOf = (conversationId: string, begun: TurnRow[]) => [
  conversationId,
  begun[0]?.started_at,
  begun.at(-1)?.ended_at,
];

/** Neighbouring turns, named by their `user` rows, with all that happened in them: the newest that fit in a page. */
export async function turnDetails(
  db: EntityManager,
  conversation_id: string,
  userMessageIds: string[],
): Promise<TurnDetails> {
  const asked = await db.find(TurnRow, {
    where: { conversation_id, user_message_id: In(userMessageIds) },
    order: { started_at: 'ASC' },
  });
  const begun = asked.filter((turn) => turn.started_at !== null);
  const { count, bytes, rows } = await newestThatFit(db, conversation_id, begun);
  const firstShown = begun.length - count;
  const isAbridged = bytes > LIMITS.pageBytes;
  const cut = isAbridged ? Math.max(SHORTEST_CUT, Math.floor(LIMITS.pageBytes / rows / 2)) : undefined;
  const read = async <Row>(table: DetailTable, order: string): Promise<Row[]> => {
    if (count === 0) return [];
    const span = spanOf(conversation_id, begun.slice(firstShown));
    return db.query(
      `SELECT ${columnsOf(table, cut)} FROM ${table} WHERE ${IN_TURNS} ORDER BY ${order}`,
      span,
    );
  };
  return {
    turns: asked.slice(firstShown),
    leftOut: begun[firstShown - 1]?.user_message_id,
    isAbridged,
    executions: await read('tool_executions', 'call_order'),
    memberRuns: await read('message_steps', 'created_at'),
    modelSteps: await read('model_steps', 'created_at'),
    cutSteps: await read('cut_steps', 'created_at'),
    gates: await read('gates', 'created_at'),
  };
}

/** How many turns, and their size together. It is at least one. */
async function newestThatFit(db: EntityManager, conversationId: string, begun: TurnRow[]) {
  const fit = { count: 0, bytes: 0, rows: 0 };
  for (let end = begun.length; end > 0; end -= TURNS_WEIGHED_AT_ONCE) {
    const some = begun.slice(Math.max(0, end - TURNS_WEIGHED_AT_ONCE), end);
    const weights = await db.query<{ turn_id: string; bytes: number; rows: number }[]>(
      WEIGHTS,
      spanOf(conversationId, some),
    );
    for (const turn of some.toReversed()) {
      const { bytes = 0, rows = 0 } = weights.find(({ turn_id }) => turn_id === turn.id) ?? {};
      if (fit.count > 0 && fit.bytes + bytes > LIMITS.pageBytes) return fit;
      fit.count++;
      fit.bytes += bytes;
      fit.rows += rows;
    }
  }
  return fit;
}

/** An answer has an output that is JSON twice: as text, and parsed. */
const PARSED_OUTPUT_BYTES = `CASE WHEN left(output_result, 16) ~ '^\\s*[[{"]' THEN octet_length(output_result) ELSE 0 END`;

const rowSizes = Object.entries(LONG).map(([table, { text, json }]) => {
  const sizes = [...text, ...json].map((column) => `coalesce(octet_length(${column}::text), 0)`);
  if (table === 'tool_executions') sizes.push(PARSED_OUTPUT_BYTES, 'coalesce(octet_length(steps::text), 0)');
  return `SELECT turn_id, ${[ROW_BYTES, ...sizes].join(' + ')} AS size FROM ${table} WHERE ${IN_TURNS}`;
});
const WEIGHTS = `SELECT turn_id, sum(size) AS bytes, count(*) AS rows
  FROM (${rowSizes.join(' UNION ALL ')}) sizes GROUP BY turn_id`;

/** With `cut`, long texts end at that many characters, long JSON becomes the beginning of its text, and a long list of steps goes. */
function columnsOf(table: DetailTable, cut: number | undefined): string {
  if (cut === undefined) return '*';
  const { text, json }: { text: string[]; json: string[] } = LONG[table];
  const select = (column: string) => {
    const beginning = `left(${column}::text, ${cut})`;
    if (text.includes(column)) return `${beginning} AS ${column}`;
    if (column === 'steps') return `CASE WHEN length(steps::text) <= ${cut} THEN steps END AS steps`;
    if (!json.includes(column)) return column;
    return `CASE WHEN length(${column}::text) > ${cut} THEN to_jsonb(${beginning}) ELSE ${column} END AS ${column}`;
  };
  const columns = [...(TABLES.find(({ name }) => name === table)?.types.keys() ?? [])].map(select);
  if (table === 'tool_executions') columns.push(`length(output_result) > ${cut} AS is_output_cut`);
  return columns.join();
}
