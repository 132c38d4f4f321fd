import { sumBy } from 'es-toolkit/math';
import { upperFirst } from 'es-toolkit/string';
import type { Stats } from '@threadlog/api/client';
import { CALLED_OFF } from '@threadlog/turn';
import { formatCompact, formatNumber, formatPercent, formatSpend } from '../ui/format';

type Tools = Stats['tools'];

export const tokensOf = ({ usage }: Pick<Stats['models'][number], 'usage'>) =>
  usage.input_tokens + usage.output_tokens;

export const calledOff = (tools: Tools) =>
  sumBy(tools, (tool) => sumBy(CALLED_OFF, (reason) => tool[reason]));

/** Such as "2 denied · 1 stopped". */
export function calledOffByReason(tools: Tools): string {
  return CALLED_OFF.flatMap((reason) => {
    const count = sumBy(tools, (tool) => tool[reason]);
    return count > 0 ? `${formatNumber(count)} ${reason}` : [];
  }).join(' · ');
}

export function Totals({ stats: { tools, models } }: { stats: Stats }) {
  const calls = sumBy(tools, (tool) => tool.calls);
  const errors = sumBy(tools, (tool) => tool.errors);
  const known_cost_usd = String(sumBy(models, (model) => Number(model.known_cost_usd)));
  const isWhole = models.every((model) => model.cost_usd !== null);
  const tiles = [
    { name: 'Tool calls', value: formatNumber(calls) },
    {
      name: 'Error rate',
      value: calls > 0 ? formatPercent(errors / calls) : '–',
      note: `${formatNumber(errors)} failed`,
    },
    { name: 'Called off', value: formatNumber(calledOff(tools)), note: calledOffByReason(tools) },
    { name: 'Tokens', value: formatCompact(sumBy(models, tokensOf)) },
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
