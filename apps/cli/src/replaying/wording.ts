import type { AskedCall, Difference, ReplayVerdict } from '@threadlog/testing/replay';
import type { Totals } from '@threadlog/events';
import { outputText } from '@threadlog/turn';
import { counted } from '../render';
import type { ReplaySummary } from './results';

export const OUTCOME_NAMES: Record<ReplayVerdict, string> = {
  calls_changed: 'calls changed',
  failed: 'failed',
  text_changed: 'text changed',
  same: 'same',
};

const callText = (call: AskedCall) => `${call.name} ${outputText(call.arguments)}`;

/** What was there before, and what is there now. A failure has no `before`. */
export function sidesOf(difference: Difference): { before?: string; after: string } {
  if (difference.kind === 'failure') return { after: difference.error };
  if (difference.kind === 'text') return difference;
  const { before, after } = difference;
  return {
    before: before ? callText(before) : '(no further call)',
    after: after ? callText(after) : '(no further call)',
  };
}

const grouped = (count: number) => count.toLocaleString('en-US');

const inDollars = (cost: string | null) =>
  cost === null
    ? 'cost unknown'
    : `$${Number(cost).toLocaleString('en-US', { minimumFractionDigits: 2, maximumFractionDigits: 6 })}`;

export function totalsText({ usage: { input_tokens, output_tokens }, cost_usd }: Totals): string {
  const isKnown = input_tokens + output_tokens > 0;
  const tokens = isKnown
    ? `${grouped(input_tokens)} tokens in, ${grouped(output_tokens)} out`
    : 'no tokens reported';
  return `${tokens}; ${inDollars(cost_usd)}`;
}

/** Says why some of the chosen turns have no outcome, if any lack one. */
export function shortfallOf({ not_replayed, stopped_by, spent_usd }: ReplaySummary): string | undefined {
  if (not_replayed === 0 && !stopped_by) return undefined;
  const causes = {
    interrupt: 'It was interrupted',
    max_cost:
      spent_usd === null
        ? 'A model reported no usage, so --max-cost could not be kept'
        : `It reached --max-cost, at ${inDollars(spent_usd)}`,
    error: 'An error ended it',
  };
  const cause = stopped_by ? causes[stopped_by] : 'Some conversations were erased or are damaged';
  return `${cause}: ${counted(not_replayed, 'turn')} not replayed.`;
}
