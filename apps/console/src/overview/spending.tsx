import type { ReactNode } from 'react';
import type { Stats } from '@threadlog/api/client';
import { formatCompact, formatCost, formatNumber, formatSpend } from '../ui/format';
import { Owner } from '../ui/whose';
import { ColumnChart, NothingInPeriod, Panel } from './charts';
import { tokensOf } from './totals';
import { useFirstFew } from './use-first-few';

type Row = Omit<Stats['models'][number], 'provider' | 'model'> & { name: ReactNode; failed_turns?: number };

const knownCost = (row: Pick<Row, 'known_cost_usd'>) => Number(row.known_cost_usd);

export function Spenders({
  stats: { models, users, tenants },
  showsPeople,
}: {
  stats: Stats;
  showsPeople: boolean;
}) {
  const modelName = ({ model, provider }: Stats['models'][number]) => (
    <>
      {model} <span className="fine">{provider}</span>
    </>
  );
  return (
    <div className="panels wider">
      <Panel title="Per model">
        <SpendTable noun="Model" rows={models.map((row) => ({ ...row, name: modelName(row) }))} />
      </Panel>
      {showsPeople && (
        <Panel title="Per user">
          <SpendTable noun="User" rows={users.map((row) => ({ ...row, name: <Owner of={row} /> }))} />
        </Panel>
      )}
      {showsPeople && tenants && (
        <Panel title="Per tenant">
          <SpendTable noun="Tenant" rows={tenants.map((row) => ({ ...row, name: row.tenant }))} />
        </Panel>
      )}
    </div>
  );
}

export function CostPerDay({ days, stats }: { days: string[]; stats: Stats }) {
  const costs = new Map(stats.days.map((row) => [row.day, knownCost(row)]));
  return (
    <Panel title="Cost per day" note="UTC">
      <ColumnChart columns={days.map((day) => ({ label: day, value: costs.get(day) ?? 0 }))} />
      <SpendTable noun="Day" rows={stats.days.map((row) => ({ ...row, name: row.day })).toReversed()} />
    </Panel>
  );
}

function SpendTable({ noun, rows }: { noun: string; rows: Row[] }) {
  const { shown, toggle } = useFirstFew(rows, `${noun.toLowerCase()}s`);
  if (rows.length === 0) return <NothingInPeriod />;
  const hasFailures = rows.some((row) => row.failed_turns);
  return (
    <>
      <table className="figures">
        <thead>
          <tr>
            {[noun, ...(hasFailures ? ['Failed turns'] : []), 'Model calls', 'Tokens', 'Cost'].map(
              (heading) => (
                <th key={heading} scope="col">
                  {heading}
                </th>
              ),
            )}
          </tr>
        </thead>
        <tbody>
          {shown.map((row, index) => (
            <tr key={index}>
              <th scope="row">{row.name}</th>
              {hasFailures && <td>{formatNumber(row.failed_turns ?? 0)}</td>}
              <td>{formatNumber(row.steps)}</td>
              <td>{formatCompact(tokensOf(row))}</td>
              <td>
                {formatSpend(row)}
                {row.estimated_cost_usd !== '0' && (
                  <span className="fine">
                    {' '}
                    + about {formatCost(Number(row.estimated_cost_usd))} cut short
                  </span>
                )}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {toggle}
    </>
  );
}
