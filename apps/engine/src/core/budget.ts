import Big from 'big.js';
import { addTotals, NO_TOTALS } from '@threadlog/events';
import type { RunFailure } from './drafts';
import type { Rules } from './rules';
import { runOf } from './state';
import type { Run, Thread } from './state';

/** The first budget that is used up, of this run's agent or of one above it. A budget covers members too. */
export function exhaustedBudget(thread: Thread, run: Run, rules: Rules): RunFailure | undefined {
  for (const { agent, executionId } of lineOf(thread, run)) {
    const budget = rules.agents.get(agent)?.budgetUsd;
    if (budget === undefined) continue;
    const spent = spentBy(thread, executionId);
    if (spent !== null && Big(spent).lt(budget)) continue;
    const error =
      spent === null
        ? `The agent "${agent}" cannot keep to budgetUsd (${budget}): the cost of a step is unknown.`
        : `The agent "${agent}" has spent $${spent}, which reaches budgetUsd (${budget}).`;
    return { reason: 'budget_exceeded', error };
  }
  return undefined;
}

function spentBy(thread: Thread, executionId: string): string | null {
  if (executionId === thread.runs[0].executionId) return thread.totals.cost_usd;
  return thread.runs
    .filter((run) => lineOf(thread, run).some((above) => above.executionId === executionId))
    .flatMap((run) => run.steps)
    .reduce(addTotals, NO_TOTALS).cost_usd;
}

/** From the thread's own run down to this one. */
function lineOf(thread: Thread, run: Run): Run[] {
  const delegation = run.parentCallId && thread.actions.get(run.parentCallId);
  return delegation ? [...lineOf(thread, runOf(thread, delegation)), run] : [run];
}
