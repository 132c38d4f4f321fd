import type { Fact } from './facts';
import { planCall, planResult } from './plan-calls';
import { pausedTurnOf, planPause, stopPausedTurn } from './plan-pause';
import { planStep, showPieces } from './plan-steps';
import { planEnd, planMessage, planStart } from './plan-turn';
import { Planner, preludeId } from './planner';
import type { Entry } from './planner';
import type { Recording } from './recording';

export interface PlanOptions {
  /** Plans nothing for a new turn while another is paused, and names that one instead. */
  unlessPaused?: boolean;
}

/**
 * What is left to append and show for these facts, or a refusal of them all. Any prefix of a plan leaves a log
 * on which the same facts plan the rest, so a request can be tried again wherever it broke off.
 */
export function plan(
  conversationId: string,
  recording: Recording,
  facts: readonly Fact[],
  { unlessPaused }: PlanOptions = {},
) {
  const { eventIds, turns } = recording;
  const pausedTurnId = pausedTurnOf(recording);
  const isNewTurn = !turns.has(facts[0]?.turnId ?? '');
  if (unlessPaused && pausedTurnId && isNewTurn) return { entries: [], lastTurnId: pausedTurnId };

  // A fact that changed nothing has no event to be found by. So all before the last one that has count as done.
  const lastInLog = facts.findLastIndex(
    ({ key, hasOwnId }) => !hasOwnId && (eventIds.has(key) || eventIds.has(preludeId(key, 0))),
  );
  const entries: Entry[] = [];
  let lastTurnId: string | undefined;
  for (const [index, fact] of facts.entries()) {
    lastTurnId = turnOf(recording, fact);
    if (index < lastInLog || recording.eventIds.has(fact.key)) continue;
    const planner = new Planner(conversationId, lastTurnId, fact, recording);
    planFact(planner, fact);
    entries.push(...planner.entries);
    recording = planner.recording;
  }
  return { entries, lastTurnId };
}

function turnOf({ turnOfRun, turns, waiting }: Recording, { turnId, executionId = '', kind }: Fact): string {
  const known = turnId ?? turnOfRun.get(executionId) ?? turns.get(executionId)?.id;
  if (known !== undefined) return known;
  // A new run answers the newest message that waits, and otherwise is a turn of its own.
  return kind === 'message' ? executionId : (waiting.at(-1) ?? executionId);
}

/** Whatever the loop left out comes first: the message, and then the start. */
function planFact(planner: Planner, fact: Fact): void {
  planMessage(planner, fact.kind === 'message' ? fact.content : undefined);
  if (fact.kind === 'message') return;
  if (!planner.turn.executionId) {
    stopPausedTurn(planner);
    planStart(planner);
  }
  if (fact.kind === 'preview') showPieces(planner, [fact.piece]);
  else if (fact.kind === 'step') planStep(planner, fact);
  else if (fact.kind === 'call') planCall(planner, fact);
  else if (fact.kind === 'result') planResult(planner, fact);
  else if (fact.kind === 'pause') planPause(planner, fact);
  else if (fact.kind === 'end') planEnd(planner, fact);
}
