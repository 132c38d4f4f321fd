import Big from 'big.js';
import type { RunFailure } from './drafts';
import type { Rules } from './rules';
import { hasOwnTotals, lineOf } from './state';
import type { Run, Thread } from './state';

/** A model that is chosen for each user can be checked only when it is about to be asked. */
export function unpricedModel(thread: Thread, run: Run, rules: Rules, model: string): RunFailure | undefined {
  const hasOwn = lineOf(thread, run).some(({ agent }) => rules.agents.get(agent)?.budgetUsd !== undefined);
  if (!hasOwn && !rules.userBudget) return undefined;
  const error = `The thread cannot keep to its budget: the price of the model "${model}" is unknown. Return a price with it.`;
  return { reason: 'budget_exceeded', error };
}

/** The first budget that is used up, of this run's agent or of one above it. A budget covers members too. */
export function exhaustedBudget(thread: Thread, run: Run, rules: Rules): RunFailure | undefined {
  if (rules.userBudget && thread.totals.cost_usd === null) {
    const error = 'The thread cannot keep to userBudget: the cost of a step is unknown.';
    return { reason: 'budget_exceeded', error };
  }
  for (const covered of lineOf(thread, run)) {
    const { agent } = covered;
    const budget = rules.agents.get(agent)?.budgetUsd;
    if (budget === undefined) continue;
    const spent = (hasOwnTotals(covered) ? covered : thread).totals.cost_usd;
    if (spent !== null && Big(spent).lt(budget)) continue;
    const error =
      spent === null
        ? `The agent "${agent}" cannot keep to budgetUsd (${budget}): the cost of a step is unknown.`
        : `The agent "${agent}" has spent $${spent}, which reaches budgetUsd (${budget}).`;
    return { reason: 'budget_exceeded', error };
  }
  return undefined;
}
