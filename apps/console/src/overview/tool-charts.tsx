import type { Stats } from '@threadlog/api/client';
import { formatDuration, formatNumber, formatPercent } from '../ui/format';
import { BarChart, Panel } from './charts';
import { calledOff, calledOffByReason } from './totals';
import { useFirstFew } from './use-first-few';

export function ToolCharts({ tools }: { tools: Stats['tools'] }) {
  const { shown, toggle } = useFirstFew(tools, 'tools');
  const bars = (field: 'calls' | 'error_rate' | 'p95_ms', format: (value: number) => string) =>
    shown.map(({ tool_name, [field]: value }) => ({
      label: tool_name,
      value: value ?? 0,
      text: value === null ? 'not timed' : format(value),
    }));
  const calledOffBars = shown.map((tool) => ({
    label: tool.tool_name,
    value: calledOff([tool]),
    text: calledOffByReason([tool]) || '0',
  }));
  return (
    <>
      <div className="panels wider">
        <Panel title="Calls per tool">
          <BarChart tone="busy" bars={bars('calls', formatNumber)} />
        </Panel>
        <Panel title="p95 duration per tool">
          <BarChart tone="good" bars={bars('p95_ms', formatDuration)} />
        </Panel>
        <Panel title="Error rate per tool">
          <BarChart tone="bad" bars={bars('error_rate', formatPercent)} />
        </Panel>
        <Panel title="Called off per tool">
          <BarChart tone="quiet" bars={calledOffBars} />
        </Panel>
      </div>
      {toggle}
    </>
  );
}
