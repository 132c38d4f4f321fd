import Big from 'big.js';
import { mapValues } from 'es-toolkit/object';
import { addTotals, NO_TOTALS } from '@threadlog/events';
import type { Totals } from '@threadlog/events';

/** Unlike a turn's own total, a sum over spans passes over a cost that is unknown. */
const sumOfKnown = (all: readonly Totals[]): Totals =>
  all.reduce((sum, { usage, cost_usd }) => addTotals(sum, { usage, cost_usd: cost_usd ?? '0' }), NO_TOTALS);

/** What a turn's ending counts and its steps do not, if anything. */
export function restOf(ending: Totals, steps: readonly Totals[]): Totals | undefined {
  const stated = sumOfKnown(steps);
  const usage = mapValues(ending.usage, (count, name) => Math.max(0, count - stated.usage[name]));
  const usd = Big(ending.cost_usd ?? 0).minus(stated.cost_usd ?? 0);
  if (usd.lte(0) && Object.values(usage).every((count) => count === 0)) return undefined;
  return { usage, cost_usd: ending.cost_usd === null ? null : (usd.gt(0) ? usd : Big(0)).toFixed() };
}

export function withRest(own: Totals | undefined, rest: Totals): Totals {
  if (!own) return rest;
  const sum = sumOfKnown([own, rest]);
  return own.cost_usd === null && rest.cost_usd === null ? { ...sum, cost_usd: null } : sum;
}
