import { IsNull } from 'typeorm';
import type { EntityManager } from 'typeorm';
import type { GateRow, TurnRow } from '../entities';
import { publicInput } from './public-errors';
import { findRows, rowsWhere } from './search';
import type { RowSearch } from './search';
import { supersededSpans } from './turn-marks';

type GateSearch = Omit<RowSearch<'gates'>, 'where'> & { conversationId?: string };

export function openGates(db: EntityManager, { conversationId, ...page }: GateSearch) {
  return findRows(db, 'gates', { where: { resolution: IsNull(), conversation_id: conversationId }, ...page });
}

export const countOpenGates = (db: EntityManager) =>
  rowsWhere(db, 'gates', { resolution: IsNull() }).getCount();

/** The gates whose "always" holds, oldest first. */
export function alwaysGates(db: EntityManager, conversationId: string): Promise<AlwaysGate[]> {
  return db.query(
    `SELECT id, agent_chain ->> -1 AS agent, tool_name, resolved_by FROM gates g
     WHERE conversation_id = $1 AND resolution = 'approved_always'
       AND NOT EXISTS (SELECT FROM always_withdrawals w WHERE w.conversation_id = $1 AND w.id = g.id)
     ORDER BY created_at`,
    [conversationId],
  );
}

export type AlwaysGate = Pick<GateRow, 'id' | 'tool_name' | 'resolved_by'> & { agent: string };

/** What an approver is told of the conversation behind a gate. */
export interface GateBackground {
  id: string;
  /** Oldest first, and last the one that waits. A person's reply has no `asked`. */
  turns: { asked: string | null; answered: string | null }[];
}

type AbridgedTurn = Pick<TurnRow, 'user_input' | 'job' | 'replied_by'> & { answered: string | null };

const BACKGROUND_TURNS = 5;
const BACKGROUND_CHARACTERS = 2000;

/** The middle goes, since a request comes first or last in a long message. */
const abridged = (text: string) => `CASE WHEN length(${text}) > ${BACKGROUND_CHARACTERS}
  THEN left(${text}, ${BACKGROUND_CHARACTERS / 2}) || ' […] ' || right(${text}, ${BACKGROUND_CHARACTERS / 2})
  ELSE ${text} END`;

/** Only a gate with approvers has one. */
export async function withBackgrounds<Row extends GateRow>(db: EntityManager, gates: Row[]) {
  const backgrounds = await gateBackgrounds(
    db,
    gates.filter(({ approvers }) => approvers).map(({ id }) => id),
  );
  return gates.map((gate) => ({ ...gate, background: backgrounds.find(({ id }) => id === gate.id) }));
}

async function gateBackgrounds(db: EntityManager, gateIds: string[]): Promise<GateBackground[]> {
  if (gateIds.length === 0) return [];
  const found = await db.query<{ id: string; turns: AbridgedTurn[] }[]>(
    `SELECT g.id, (
       SELECT json_agg(
         json_build_object('user_input', ${abridged('t.user_input')}, 'answered', ${abridged('reply.content')},
                           'job', t.job, 'replied_by', t.replied_by)
         ORDER BY t.received_version)
       FROM (SELECT * FROM turns WHERE conversation_id = g.conversation_id AND received_version <= waiting.received_version
             AND reason IS DISTINCT FROM 'withdrawn'
             AND NOT EXISTS (SELECT FROM (${supersededSpans('g.conversation_id')}) span
                             WHERE span.since <= turns.received_at AND turns.received_at < span.until)
             ORDER BY received_version DESC LIMIT ${BACKGROUND_TURNS}) t
       LEFT JOIN conversation_messages reply ON reply.id = t.message_id) AS turns
     FROM gates g
     JOIN turns waiting ON waiting.conversation_id = g.conversation_id AND waiting.id = g.turn_id
     WHERE g.id = ANY($1)`,
    [gateIds],
  );
  return found.map(({ id, turns }) => ({ id, turns: turns.map(backgroundTurn) }));
}

function backgroundTurn({ replied_by, answered, ...message }: AbridgedTurn) {
  // Steers cannot be told apart in a text that was cut.
  return { asked: replied_by === null ? publicInput({ ...message, steers: null }) : null, answered };
}
