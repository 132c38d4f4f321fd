import { Loaded, ShowMore } from '../health/loaded';
import { Page } from '../shell/page';
import { useSession } from '../shell/session';
import { FilterForm, OwnerFields } from '../ui/filter-form';
import { useFilters } from '../ui/use-filters';
import { ExecutionSearch } from './execution-search';
import { lastDays } from './period';
import { Releases } from './releases';
import { CostPerDay, Spenders } from './spending';
import { SystemPanel } from './system-panel';
import { ToolCharts } from './tool-charts';
import { Totals } from './totals';
import { useStats } from './use-stats';

const PERIODS = [7, 30, 90];
const USUAL_PERIOD = 30;

export function Overview() {
  const { admin } = useSession();
  const [filters, change] = useFilters<'days' | 'user' | 'tenant'>();
  const length = PERIODS.find((period) => String(period) === filters.days) ?? USUAL_PERIOD;
  const days = lastDays(length, Date.now());
  const scope = {
    since: `${days[0]}T00:00:00Z`,
    ...(admin && { user: filters.user, tenant: filters.tenant }),
  };
  const stats = useStats(scope);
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
                {data.releases && <Releases releases={data.releases} />}
                <ToolCharts tools={data.tools} />
                <Spenders stats={data} showsPeople={admin} />
                <ShowMore query={stats} />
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
