import type { Sql } from '@threadlog/projection';
import type { ExecutionRow } from '../entities';
import { toolExecutionId } from '../rows/ids';
import { BLANK_LINE } from '../rows/steers';
import { storableJson, storableText } from '../rows/storable';
import { withLateEnd } from '../rows/tool-steps';
import type { StepEnd } from '../rows/tool-steps';
import type { Amendment, JoinedSteer } from '../rows/view';

export function amendRows(sql: Sql, conversationId: string, amendment: Amendment): Promise<void> {
  return 'joined' in amendment
    ? moveSteer(sql, conversationId, amendment.joined)
    : endStep(sql, amendment.lateEnd);
}

async function moveSteer(sql: Sql, conversationId: string, { steerId, turnId, content }: JoinedSteer) {
  await sql.query(
    `WITH gone AS (DELETE FROM turns WHERE conversation_id = $1 AND id = $2)
     UPDATE turns SET user_input = concat_ws($4, nullif(user_input, ''), nullif($5, ''))
     WHERE conversation_id = $1 AND id = $3`,
    [conversationId, steerId, turnId, BLANK_LINE, storableText(content)],
  );
}

async function endStep(sql: Sql, end: StepEnd): Promise<void> {
  const id = toolExecutionId(end.subject, end.turnid ?? '', end.data.call_id);
  const { rows } = await sql.query<Pick<ExecutionRow, 'steps'>>(
    'SELECT steps FROM tool_executions WHERE id = $1',
    [id],
  );
  const stored = rows[0]?.steps;
  if (!stored) return;
  const steps = storableJson(withLateEnd(stored, end));
  await sql.query('UPDATE tool_executions SET steps = $2 WHERE id = $1', [id, steps]);
}
