import Big from 'big.js';
import { mapValues } from 'es-toolkit/object';
import { isCopy } from './envelope';
import type { EventData, ThreadlogEvent, Usage } from './envelope';

export interface Totals {
  usage: Usage;
  cost_usd: string | null;
}

/** Of several tries, it names the model of the last. */
export type Estimate = NonNullable<EventData<'StepCompleted'>['estimated']>;

export const NO_USAGE: Usage = {
  input_tokens: 0,
  output_tokens: 0,
  cache_read_tokens: 0,
  cache_write_tokens: 0,
};
export const NO_TOTALS: Totals = { usage: NO_USAGE, cost_usd: '0' };

/** The four counts alone, of anything that has them. */
export const usageIn = (counts: Usage): Usage => mapValues(NO_USAGE, (_none, name) => counts[name]);

/** The log refuses a larger number, so a thread whose provider reported one could never end. */
const addCounts = (a: number, b: number) => Math.min(a + b, Number.MAX_SAFE_INTEGER);

/** One unknown cost makes the sum unknown: a part must not pass for the whole. */
export function addTotals(a: Totals, b: Totals): Totals {
  return {
    usage: mapValues(NO_USAGE, (_none, name) => addCounts(a.usage[name], b.usage[name])),
    cost_usd: a.cost_usd === null || b.cost_usd === null ? null : Big(a.cost_usd).plus(b.cost_usd).toFixed(),
  };
}

/** The estimates that have a price: a step's own, or those that a tombstone keeps. */
export function estimatedSpendIn({ type, data, time }: ThreadlogEvent) {
  const lines =
    type === 'ConversationErased'
      ? (data.spend ?? []).map((line) => ({ ...line, cost_usd: line.estimated_cost_usd }))
      : 'estimated' in data && data.estimated
        ? [{ ...data.estimated, time }]
        : [];
  return lines.flatMap(({ time, provider, model, cost_usd }) =>
    cost_usd && cost_usd !== '0' ? { time, provider, model, cost_usd } : [],
  );
}

/** Model calls of one run that a provider reported. Of several, it names the model of the last. */
export type Billed = NonNullable<EventData<'ThreadFailed'>['billed']>;

export const isFree = ({ usage, cost_usd }: Totals) =>
  cost_usd === '0' && Object.values(usage).every((count) => count === 0);

export function billedIn(event: ThreadlogEvent): Billed | undefined {
  if (isCopy(event)) return undefined;
  switch (event.type) {
    case 'StepCompleted':
    case 'ContextCompacted':
      return event.data;
    // Most of the tries before a wait were refused, at no cost.
    case 'StepWaiting':
      return isFree(event.data) ? undefined : event.data;
    case 'ActionFailed':
    case 'ThreadFailed':
    case 'ThreadStopped':
      return event.data.billed;
    default:
      return undefined;
  }
}
