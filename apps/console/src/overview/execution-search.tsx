import { Search } from 'lucide-react';
import { useState } from 'react';
import type { SyntheticEvent } from 'react';
import { Link } from 'wouter';
import type { GatewayClient, ToolExecution } from '@threadlog/client';
import { useListing } from '../shell/lists';
import { useSession } from '../shell/session';
import { CallDetails } from '../tools/call-details';
import { SourceBadge, StatusLabel } from '../tools/status';
import { Disclosure } from '../ui/disclosure';
import { formatDuration, formatTime } from '../ui/format';
import { ShowMore } from '../ui/show-more';
import { Loaded } from '../ui/states';
import { Panel } from './charts';

type Filters = Parameters<GatewayClient['searchExecutions']>[0];

const PAGE = 20;

function filtersOf(form: HTMLFormElement): Filters {
  const fields = new FormData(form);
  const field = (name: string) => (fields.get(name) as string).trim() || undefined;
  return {
    tool: field('tool'),
    agent: field('agent'),
    type: field('type') as ToolExecution['tool_type'] | undefined,
    success: field('success') === undefined ? undefined : field('success') === 'true',
  };
}

export function ExecutionSearch({ since, tools }: { since: string; tools: string[] }) {
  const { client } = useSession();
  const [filters, setFilters] = useState<Filters>({});
  const found = useListing(['executions', since, filters], (cursor) =>
    client.searchExecutions({ ...filters, since, cursor, limit: PAGE }),
  );
  const search = (event: SyntheticEvent<HTMLFormElement>) => {
    event.preventDefault();
    setFilters(filtersOf(event.currentTarget));
    void found.refetch();
  };
  return (
    <>
      <Panel title="Executions">
        <form className="row wrap filters" role="search" aria-label="Executions" onSubmit={search}>
          <input name="tool" aria-label="Tool" placeholder="Tool name" list="tools" autoComplete="off" />
          <datalist id="tools">
            {tools.map((tool) => (
              <option key={tool} value={tool} />
            ))}
          </datalist>
          <input name="agent" aria-label="Agent" placeholder="Agent name" />
          <select name="type" aria-label="Type">
            <option value="">Local or MCP</option>
            <option value="local">Local</option>
            <option value="mcp">MCP</option>
          </select>
          <select name="success" aria-label="Outcome">
            <option value="">Any outcome</option>
            <option value="true">Succeeded</option>
            <option value="false">Did not succeed</option>
          </select>
          <button className="button">
            <Search /> Search
          </button>
        </form>
        <Loaded query={found}>
          {(executions) =>
            executions.length === 0 ? (
              <p className="state muted">No execution in this period matches.</p>
            ) : (
              <ol className="rows">
                {executions.map((execution) => (
                  <Execution key={execution.id} execution={execution} />
                ))}
              </ol>
            )
          }
        </Loaded>
      </Panel>
      <ShowMore query={found} />
    </>
  );
}

function Execution({ execution }: { execution: ToolExecution }) {
  const { tool_name, agent_id, success, failure_reason, duration_ms, created_at, conversation_id } =
    execution;
  const summary = (
    <>
      <span className="row grow">
        <span className="mono clip">{tool_name}</span>
        <SourceBadge call={execution} />
      </span>
      <span className="figure wide-only">
        {agent_id} · {formatTime(created_at)}
      </span>
      <StatusLabel call={{ status: success ? 'succeeded' : 'failed', failure_reason }} />
      <span className="figure duration wide-only">{execution.started_at && formatDuration(duration_ms)}</span>
    </>
  );
  return (
    <li>
      <Disclosure className="execution" summary={summary}>
        <div className="stack">
          <CallDetails call={execution} />
          <Link href={`/conversations/${conversation_id}`}>Open the conversation</Link>
        </div>
      </Disclosure>
    </li>
  );
}
