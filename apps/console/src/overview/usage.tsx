import { sum } from 'es-toolkit/math';
import { useState } from 'react';
import type { Stats } from '@threadlog/client';
import { formatCompact, formatCost, formatDuration, formatNumber, formatPercent } from '../ui/format';
import { BarChart, ColumnChart, Panel } from './charts';
import { Button } from '../ui/button';

const BUSIEST = 8;

export function Totals({ stats: { tools, models } }: { stats: Stats }) {
  const calls = sum(tools.map((tool) => tool.calls));
  const cost = formatCost(sum(models.map((model) => Number(model.cost_usd))));
  const unpriced = models.filter((model) => model.cost_usd === null).length;
  const tiles = {
    'Tool calls': formatNumber(calls),
    'Error rate': calls > 0 ? formatPercent(sum(tools.map((tool) => tool.errors)) / calls) : '–',
    Tokens: formatCompact(sum(models.map(({ usage }) => usage.input_tokens + usage.output_tokens))),
    Cost: unpriced === 0 ? cost : unpriced === models.length ? 'Unknown' : `At least ${cost}`,
  };
  return (
    <dl className="tiles">
      {Object.entries(tiles).map(([name, value]) => (
        <div key={name} className="card">
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function ToolCharts({ tools }: { tools: Stats['tools'] }) {
  const [showsAll, setShowsAll] = useState(false);
  const shown = tools.toSorted((a, b) => b.calls - a.calls).slice(0, showsAll ? undefined : BUSIEST);
  const bars = (field: 'calls' | 'error_rate' | 'p95_ms', format: (value: number) => string) =>
    shown.map(({ tool_name, [field]: value }) => ({
      label: tool_name,
      value: value ?? 0,
      text: value === null ? 'never ran' : format(value),
    }));
  return (
    <>
      <div className="panels">
        <Panel title="Calls per tool">
          <BarChart tone="busy" bars={bars('calls', formatNumber)} />
        </Panel>
        <Panel title="Error rate per tool">
          <BarChart tone="bad" bars={bars('error_rate', formatPercent)} />
        </Panel>
        <Panel title="p95 duration per tool">
          <BarChart tone="good" bars={bars('p95_ms', formatDuration)} />
        </Panel>
      </div>
      {tools.length > BUSIEST && (
        <Button look="bare" onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? `Show the ${BUSIEST} busiest tools` : `Show all ${tools.length} tools`}
        </Button>
      )}
    </>
  );
}

export function CostPanel({ days, stats }: { days: string[]; stats: Stats }) {
  const costs = new Map(stats.days.map(({ day, cost_usd }) => [day, cost_usd]));
  const bars = days.map((day) => {
    const cost = costs.get(day);
    return { label: day, value: Number(cost ?? 0), text: cost === null ? 'unknown' : formatCost(cost ?? 0) };
  });
  const hasUnknown = [...costs.values()].includes(null);
  return (
    <Panel title="Cost per day" note="UTC">
      <ColumnChart bars={bars} />
      {hasUnknown && <p className="muted">A day on which a model with no known price ran has no column.</p>}
    </Panel>
  );
}
