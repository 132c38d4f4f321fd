import { sumBy } from 'es-toolkit/math';
import { upperFirst } from 'es-toolkit/string';
import type { Stats } from '@threadlog/api/client';
import { CALLED_OFF } from '@threadlog/turn';
import { formatCompact, formatNumber, formatPercent, formatSpend } from '../ui/format';

type Calls = Record<(typeof CALLED_OFF)[number], number>[];

export const tokensOf = ({ usage }: Pick<Stats['models'][number], 'usage'>) =>
  usage.input_tokens + usage.output_tokens;

export const calledOff = (rows: Calls) => sumBy(rows, (row) => sumBy(CALLED_OFF, (reason) => row[reason]));

/** Such as "2 denied · 1 stopped". */
export function calledOffByReason(rows: Calls): string {
  return CALLED_OFF.flatMap((reason) => {
    const count = sumBy(rows, (row) => row[reason]);
    return count > 0 ? `${formatNumber(count)} ${reason}` : [];
  }).join(' · ');
}

/** They are summed from the days, since the other lists may go on in later pages. */
export function Totals({ stats: { days } }: { stats: Stats }) {
  const calls = sumBy(days, (day) => day.calls);
  const errors = sumBy(days, (day) => day.errors);
  const known_cost_usd = String(sumBy(days, (day) => Number(day.known_cost_usd)));
  const isWhole = days.every((day) => day.cost_usd !== null);
  const tiles = [
    { name: 'Failed turns', value: formatNumber(sumBy(days, (day) => day.failed_turns)) },
    { name: 'Tool calls', value: formatNumber(calls) },
    {
      name: 'Error rate',
      value: calls > 0 ? formatPercent(errors / calls) : '–',
      note: `${formatNumber(errors)} failed`,
    },
    { name: 'Called off', value: formatNumber(calledOff(days)), note: calledOffByReason(days) },
    { name: 'Tokens', value: formatCompact(sumBy(days, tokensOf)) },
    {
      name: 'Cost',
      value: upperFirst(formatSpend({ cost_usd: isWhole ? known_cost_usd : null, known_cost_usd })),
      note: !isWhole && 'Some model calls have no price',
    },
  ];
  return (
    <dl className="tiles">
      {tiles.map(({ name, value, note }) => (
        <div key={name} className="card">
          <dt>{name}</dt>
          <dd className="value">{value}</dd>
          {note && <dd className="fine">{note}</dd>}
        </div>
      ))}
    </dl>
  );
}
