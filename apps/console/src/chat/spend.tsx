import type { TurnState } from '@threadlog/client';
import { formatCompact, formatCost, formatNumber } from '../ui/format';

export function Spend({ of: { usage, cost_usd } }: { of: Pick<TurnState, 'usage' | 'cost_usd'> }) {
  const { input_tokens, output_tokens, cache_read_tokens } = usage;
  if (input_tokens + output_tokens === 0) return null;
  const exact = `${formatNumber(input_tokens)} in, of which ${formatNumber(cache_read_tokens)} from the cache; ${formatNumber(output_tokens)} out`;
  return (
    <span className="figure" title={exact}>
      {formatCompact(input_tokens)} tokens in · {formatCompact(output_tokens)} out ·{' '}
      {cost_usd === null ? 'cost unknown' : formatCost(cost_usd)}
    </span>
  );
}
