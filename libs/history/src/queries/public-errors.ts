import { omit } from 'es-toolkit/object';
import { Any } from 'typeorm';
import type { EntityManager } from 'typeorm';
import { asParagraphs, publicCallError, publicThreadError } from '@threadlog/turn';
import type { FollowedToolStep } from '@threadlog/turn';
import { compact } from 'es-toolkit/array';
import { ExecutionRow } from '../entities';
import type { TurnRow } from '../entities';
import { messagesOf } from '../rows/steers';
import type { V1Call, V1Turn } from '../v1';
import type { TurnDetails } from './turn-details';

// Rows as an end user may read them.

export function publicExecution<Row extends ExecutionRow>(row: Row): Row {
  const error_message = row.success ? null : publicCallError(row.failure_reason, row.public_error);
  return {
    ...row,
    error_message,
    steps: row.steps && row.steps.map(publicStep),
    release: null,
    on_call: null,
    on_result: null,
  };
}

export function publicStep(step: FollowedToolStep): FollowedToolStep {
  if (step.error === undefined) return step;
  const reason = step.status === 'unknown' ? 'outcome_unknown' : 'error';
  return { ...step, error: publicCallError(reason, step.publicError) };
}

/** A job's error is as internal as a tool's, so of its report only the first line is left, which is the mark. */
export function publicInput(turn: Pick<TurnRow, 'user_input' | 'steers' | 'job'>): string {
  if (turn.job?.outcome !== 'failed') return turn.user_input;
  const { first, steers } = messagesOf(turn);
  return asParagraphs([
    { text: first.split('\n', 1)[0] },
    ...steers.map(({ content }) => ({ text: content })),
  ]);
}

export function publicTurn(row: TurnRow): TurnRow {
  return {
    ...row,
    error: row.error === null ? null : publicThreadError(row.public_error),
    release: null,
    on_message: null,
  };
}

/** Reasoning goes too, since a model quotes there the errors and instructions that it was given. */
export function publicDetails(details: TurnDetails): TurnDetails {
  return {
    ...details,
    turns: details.turns.map((turn) => ({ ...publicTurn(turn), user_input: publicInput(turn) })),
    executions: details.executions.map(publicExecution),
    modelSteps: details.modelSteps.map((step) => ({
      ...step,
      reasoning: null,
      release: null,
      on_reply: null,
    })),
    cutSteps: details.cutSteps.map((step) => ({ ...step, reasoning: null })),
  };
}

/** v1's rows have only the error's own text. A call that v1 itself stored has no execution, and so no other. */
export async function withPublicCalls(db: EntityManager, conversation_id: string, turns: V1Turn[]) {
  const failedCalls = turns.flatMap(({ tool_calls }) => tool_calls).filter((call) => call.has_error);
  const failedIds = compact(failedCalls.map((call) => call.call_id));
  const failures = await db.find(ExecutionRow, {
    where: { conversation_id, call_id: Any(failedIds) },
    select: { id: true, call_id: true, failure_reason: true, public_error: true },
  });
  const byCallId = new Map<string | undefined, ExecutionRow>(failures.map((row) => [row.call_id, row]));
  const publicCall = (call: V1Call): V1Call => {
    if (!call.has_error) return call;
    const { failure_reason, public_error } = byCallId.get(call.call_id) ?? {};
    return {
      ...omit(call, ['result', 'result_preview']),
      error: publicCallError(failure_reason, public_error),
    };
  };
  return turns.map((turn) => ({ ...turn, tool_calls: turn.tool_calls.map(publicCall) }));
}
