import { IMPORTED_AGENT } from '@threadlog/events';
import { CALLED_OFF } from '@threadlog/turn';
import type { Outcome } from '@threadlog/turn';
import type { ExecutionRow } from '../entities';

/** SQL that picks the rows of `tool_executions` with an outcome. */
export function hasOutcome(outcome: Outcome): string {
  if (outcome === 'succeeded') return 'success';
  if (outcome !== 'failed') return `failure_reason = '${outcome}'`;
  return `NOT success AND failure_reason <> ALL('{${CALLED_OFF.join()}}')`;
}

/** A transcript has no times, so those of its calls are the import's own. */
export const isImportedCall = ({ agent_id, duration_ms }: ExecutionRow) =>
  agent_id === IMPORTED_AGENT && duration_ms === 0;

/** SQL for the calls that ran, apart from those of `isImportedCall`. */
export const WAS_TIMED = `started_at IS NOT NULL AND NOT (agent_id = '${IMPORTED_AGENT}' AND duration_ms = 0)`;
