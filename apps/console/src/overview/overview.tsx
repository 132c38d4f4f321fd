import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { Page } from '../shell/page';
import { useSession } from '../shell/session';
import { Loaded } from '../ui/states';
import { ExecutionSearch } from './execution-search';
import { lastDays } from './period';
import { SystemPanel } from './system-panel';
import { CostPanel, Totals, ToolCharts } from './usage';

const PERIODS = [7, 30, 90];
const REFRESH_MS = 30_000;

export function Overview() {
  const { client, admin } = useSession();
  const [length, setLength] = useState(30);
  const days = lastDays(length, Date.now());
  const since = `${days[0]}T00:00:00Z`;
  const stats = useQuery({
    queryKey: ['stats', since],
    queryFn: () => client.stats({ since }),
    placeholderData: keepPreviousData,
    refetchInterval: REFRESH_MS,
  });
  const periods = (
    <div className="tabs" role="group" aria-label="Period">
      {PERIODS.map((period) => (
        <button key={period} type="button" aria-pressed={period === length} onClick={() => setLength(period)}>
          {period} days
        </button>
      ))}
    </div>
  );
  return (
    <Page title="Overview" actions={periods}>
      <div className="page">
        <div className="measure wide overview">
          <Loaded query={stats}>
            {(data) => (
              <>
                <Totals stats={data} />
                <ToolCharts tools={data.tools} />
              </>
            )}
          </Loaded>
          <div className="panels">
            {stats.data && <CostPanel days={days} stats={stats.data} />}
            {admin && <SystemPanel />}
          </div>
          <ExecutionSearch since={since} tools={stats.data?.tools.map((tool) => tool.tool_name) ?? []} />
        </div>
      </div>
    </Page>
  );
}
