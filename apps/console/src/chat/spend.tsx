import type { TurnState } from '@threadlog/api/client';
import { formatCompact, formatNumber, formatSpend } from '../ui/format';
import type { Priced } from '../ui/format';

/** `lacksCalls`: a model call was cut short, and no provider says what such a call used. */
export function Spend({ of, lacksCalls }: { of: Pick<TurnState, 'usage'> & Priced; lacksCalls?: boolean }) {
  const { input_tokens, output_tokens, cache_read_tokens } = of.usage;
  if (input_tokens + output_tokens === 0)
    return lacksCalls ? (
      <span className="fine">Tokens and cost unknown: the model call was cut short</span>
    ) : null;
  const exact = `${formatNumber(input_tokens)} in, of which ${formatNumber(cache_read_tokens)} from the cache; ${formatNumber(output_tokens)} out`;
  const cost = formatSpend(of, lacksCalls);
  return (
    <span className="fine" title={exact}>
      {formatCompact(input_tokens)} tokens in · {formatCompact(output_tokens)} out ·{' '}
      {cost === 'unknown' ? 'cost unknown' : cost}
      {lacksCalls && ' · without a model call that was cut short'}
    </span>
  );
}
