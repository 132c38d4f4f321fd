import { firstBytes, LIMITS, RefusalError, resultDigest } from '@threadlog/events';
import type { FailureReason } from '@threadlog/events';
import { argumentsOf, exactInputOf } from '@threadlog/turn';
import { emptyStep } from './facts';
import type { FactOf, ReportedResult, ToldCall } from './facts';
import { callToEnd, callToStart, startIdOf } from './match-calls';
import { planStep } from './plan-steps';
import type { Planner } from './planner';
import type { ReportedCall } from './recording';

export function planCall(planner: Planner, { key, call: told, attempt = 1 }: FactOf<'call'>): void {
  const known = callToStart(planner, told);
  if (known === 'repeat') return;
  planner.requireOpen();
  const call = known ?? askFor(planner, told);
  const asked = { askedText: told.argumentsText ?? call.argumentsText };
  const args = { arguments: argumentsOf(asked), arguments_text: exactInputOf(asked) };
  const data = { ...call.fields, ...args, attempt, ...told.source };
  planner.emit(startIdOf(planner, told) ?? key, { type: 'ActionStarted', data });
}

export function planResult(planner: Planner, fact: FactOf<'result'>): void {
  const { call: told } = fact;
  const outcome = withinLimit(fact.outcome);
  const content = resultDigest(outcome);
  const sentContent = fact.sentOutcome ? resultDigest(fact.sentOutcome) : content;
  // The id comes from what was sent, so that a retry is recognised whether or not the first try was redacted.
  const id = told.runId ? planner.idFor('result', told.id, told.runId, sentContent) : fact.key;
  if (planner.recording.eventIds.has(id)) return;
  const call = callToEnd(planner, told) ?? askFor(planner, told);
  if (call.resultDigest === content || call.resultDigest === sentContent) return;
  const fields = { ...call.fields, duration_ms: fact.durationMs ?? elapsed(call, fact.time) };
  if (planner.turn.ending) {
    if ('output' in outcome) planner.emit(id, { type: 'ActionResultLate', data: { ...fields, ...outcome } });
    return;
  }
  if ('output' in outcome)
    planner.emit(id, { type: 'ActionExecuted', data: { ...fields, ...told.source, ...outcome } });
  else planner.emit(id, { type: 'ActionFailed', data: { ...fields, ...told.source, ...outcome } });
}

function withinLimit(outcome: ReportedResult): ReportedResult {
  return 'error' in outcome ? { ...outcome, error: firstBytes(outcome.error, LIMITS.errorBytes) } : outcome;
}

export function closeOpenCalls(planner: Planner, reason: FailureReason): void {
  const error = 'The thread ended before a result was recorded for this call.';
  for (const call of planner.turn.openCalls.values()) {
    const data = { ...call.fields, reason, error, duration_ms: elapsed(call, planner.fact.time) };
    planner.emit(planner.nextPreludeId(), { type: 'ActionFailed', data });
  }
}

/** Every call needs a step that asks for it: the engine's context and its call ids come from steps. */
function askFor(planner: Planner, { name, ...told }: ToldCall): ReportedCall {
  if (name === undefined) {
    const problem = 'toolName or action_name is needed, as no earlier event names this call.';
    throw new RefusalError('mistyped', `${planner.fact.field}: ${problem}`);
  }
  planStep(planner, {
    ...emptyStep({ ...planner.fact, key: planner.nextPreludeId() }),
    calls: [{ ...told, name }],
  });
  return planner.turn.openCalls.last() as ReportedCall;
}

const elapsed = ({ startedAt }: ReportedCall, now: number) => Math.max(0, now - (startedAt ?? now));
