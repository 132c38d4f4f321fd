// A long message goes to PostgreSQL once, in its turn's row, and PostgreSQL copies it to the `user` row. So a view need
// not keep it: a few views with long queues would push each other out of the cache, and be read again for every batch.
import type { Sql } from '@threadlog/projection';
import type { TurnRow } from '../entities';
import type { View } from '../rows/view';

const LONGEST_KEPT = 2048;
/** A message that really is empty is copied too, to the same effect. */
export const LEFT_OUT = '';

const isLong = ({ user_input }: TurnRow) => user_input.length > LONGEST_KEPT;

export function withoutLongInputs(view: View): View {
  const { open, queued } = view;
  const lightened = (row: TurnRow) => (isLong(row) ? { ...row, user_input: LEFT_OUT } : row);
  return { ...view, queued: queued.map(lightened), open: open && { ...open, row: lightened(open.row) } };
}

/** Whether the turn has a `user` row, whose content `copyInputs` must fill in. A steer may follow a text that was left out. */
export function needsCopy(turn: TurnRow): boolean {
  const hasUserRow = turn.state === 'completed' && turn.replied_by === null;
  return hasUserRow && (isLong(turn) || turn.user_input === LEFT_OUT || turn.steers !== null);
}

export async function copyInputs(sql: Sql, turns: TurnRow[]): Promise<void> {
  if (turns.length === 0) return;
  await sql.query(
    `UPDATE conversation_messages m
     SET content = (SELECT user_input FROM turns WHERE conversation_id = m.conversation_id AND id = copied.turn_id)
     FROM unnest($1::uuid[], $2::uuid[]) copied (turn_id, row_id) WHERE m.id = copied.row_id AND m.id = ANY($2)`,
    [turns.map(({ id }) => id), turns.map(({ user_message_id }) => user_message_id)],
  );
}
