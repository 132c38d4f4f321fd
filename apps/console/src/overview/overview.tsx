import { useQuery } from '@tanstack/react-query';
import { Loaded } from '../health/loaded';
import { POLL_MS } from '../shell/lists';
import { Page } from '../shell/page';
import { useSession } from '../shell/session';
import { FilterForm, OwnerFields } from '../ui/filter-form';
import { useFilters } from '../ui/use-filters';
import { ExecutionSearch } from './execution-search';
import { lastDays } from './period';
import { CostPerDay, Spenders } from './spending';
import { SystemPanel } from './system-panel';
import { ToolCharts } from './tool-charts';
import { Totals } from './totals';

const PERIODS = [7, 30, 90];
const USUAL_PERIOD = 30;
const REFRESH_MS = 30_000;

export function Overview() {
  const { client, admin } = useSession();
  const [filters, change] = useFilters<'days' | 'user' | 'tenant'>();
  const length = PERIODS.find((period) => String(period) === filters.days) ?? USUAL_PERIOD;
  const days = lastDays(length, Date.now());
  const scope = {
    since: `${days[0]}T00:00:00Z`,
    ...(admin && { user: filters.user, tenant: filters.tenant }),
  };
  const stats = useQuery({
    queryKey: ['stats', scope],
    queryFn: () => client.stats(scope),
    refetchInterval: ({ state }) => (state.error ? POLL_MS : REFRESH_MS),
  });
  const periods = (
    <div className="tabs" role="group" aria-label="Period">
      {PERIODS.map((period) => (
        <button
          key={period}
          type="button"
          aria-pressed={period === length}
          onClick={() => change({ days: String(period) })}
        >
          {period} days
        </button>
      ))}
    </div>
  );
  return (
    <Page title="Overview" actions={periods}>
      <div className="page">
        <div className="measure wide overview">
          {admin && (
            <FilterForm label="Whose figures" submit="Apply">
              <OwnerFields />
            </FilterForm>
          )}
          <Loaded query={stats}>
            {(data) => (
              <>
                <Totals stats={data} />
                <ToolCharts tools={data.tools} />
                <Spenders stats={data} showsPeople={admin} />
              </>
            )}
          </Loaded>
          <div className="panels wider">
            {stats.data && <CostPerDay days={days} stats={stats.data} />}
            {admin && <SystemPanel />}
          </div>
          <ExecutionSearch scope={scope} tools={stats.data?.tools.map((tool) => tool.tool_name) ?? []} />
        </div>
      </div>
    </Page>
  );
}
