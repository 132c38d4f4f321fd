import { LIMITS, NO_USAGE, uniqueCallId } from '@threadlog/events';
import type { FactOf, Piece, ToldCall } from './facts';
import { callToStart } from './match-calls';
import { DEFAULT_AGENT } from './planner';
import type { Planner } from './planner';
import { MAX_OPEN_CALLS } from './request';

const UNKNOWN = 'unknown';

/** The fields of the next step of the fact's run. */
function nextStep(planner: Planner) {
  const { runId, turn, fact } = planner;
  const run = turn.runs.get(runId);
  return {
    step_id: planner.idFor('step', runId, (run?.steps ?? 0) + 1),
    execution_id: runId,
    agent: fact.agent ?? run?.agent ?? turn.agent ?? DEFAULT_AGENT,
    provider: fact.provider ?? run?.provider ?? UNKNOWN,
    model: fact.model ?? run?.model ?? UNKNOWN,
  };
}

export function showPieces(planner: Planner, pieces: readonly Piece[]): void {
  planner.requireOpen();
  const place = { conversation_id: planner.conversationId, turn_id: planner.turnId, ...nextStep(planner) };
  for (const piece of pieces) planner.entries.push({ delta: { ...place, attempt: 1, ...piece } });
}

export function planStep(planner: Planner, fact: FactOf<'step'>): void {
  const { text, reasoning, usage, costUsd = null, isInferred } = fact;
  const { turn } = planner;
  if (turn.openCalls.size + fact.calls.length > MAX_OPEN_CALLS)
    planner.refuse(`would have over ${MAX_OPEN_CALLS} calls without a result`, 'too_large');
  if (turn.answer.length + text.length > LIMITS.modelReplyBytes)
    planner.refuse(`would have a reply of over ${LIMITS.modelReplyBytes} characters`, 'too_large');
  const isNew = (call: ToldCall) => callToStart(planner, call) === undefined;
  const asked = isInferred ? fact.calls.filter(isNew) : fact.calls;
  const speaks = text !== '' || reasoning.length > 0 || asked.length > 0;
  if (isInferred && !speaks && !usage) return;

  showPieces(planner, fact.pieces);
  const place = nextStep(planner);
  const run = turn.runs.get(place.execution_id);
  // One model call may be spread over several requests. The next begins when it speaks after a result.
  const isNextIteration = !run || !isInferred || (run.isAnswered && speaks);
  let taken = planner.recording.callIds;
  const calls = asked.map(({ id, name, argumentsText = '' }, index) => {
    const ids = uniqueCallId(id, (candidate) => taken.has(candidate), `${place.step_id} ${index}`);
    taken = taken.add(ids.call_id);
    return { ...ids, action_name: name, arguments_text: argumentsText };
  });
  const step_id = fact.stepId ?? place.step_id;
  const iteration = fact.iteration ?? (run?.iteration ?? 0) + (isNextIteration ? 1 : 0);
  const said = { text, reasoning, calls, finish_reason: fact.finishReason };
  const data = { ...place, step_id, iteration, ...said, usage: usage ?? NO_USAGE, cost_usd: costUsd };
  planner.emit(fact.key, { type: 'StepCompleted', data });
}
