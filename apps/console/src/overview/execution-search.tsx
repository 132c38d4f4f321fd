import { upperFirst } from 'es-toolkit/string';
import { Link } from 'wouter';
import type { Shape } from '@threadlog/api';
import type { ToolExecution } from '@threadlog/api/client';
import { OUTCOMES } from '@threadlog/turn';
import { IfCurrent, Loaded, ShowMore } from '../health/loaded';
import { useListing } from '../shell/lists';
import { useSession } from '../shell/session';
import { CallDetails } from '../tools/call-details';
import { SourceBadge, StatusLabel } from '../tools/status';
import { Disclosure } from '../ui/disclosure';
import { FilterForm } from '../ui/filter-form';
import { formatDuration, formatTime } from '../ui/format';
import { useFilters } from '../ui/use-filters';
import { ConversationName, Owner } from '../ui/whose';
import { Panel } from './charts';

const PAGE = 20;
const TYPES = ['local', 'mcp'] as const;

export function ExecutionSearch({ scope, tools }: { scope: Shape<'StatsQuery'>; tools: string[] }) {
  const { client } = useSession();
  const [filters] = useFilters<'tool' | 'agent' | 'type' | 'outcome'>();
  const search = {
    ...scope,
    tool: filters.tool,
    agent: filters.agent,
    type: TYPES.find((type) => type === filters.type),
    outcome: OUTCOMES.find((outcome) => outcome === filters.outcome),
  };
  const found = useListing(['executions', search], (cursor) =>
    client.searchExecutions({ ...search, cursor, limit: PAGE }),
  );
  const none = (
    <IfCurrent>
      <p className="state muted">No execution in this period matches.</p>
    </IfCurrent>
  );
  return (
    <>
      <Panel title="Executions">
        <FilterForm label="Executions" submit="Search" onSubmit={() => void found.refetch()}>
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
          <select name="outcome" aria-label="Outcome">
            <option value="">Any outcome</option>
            {OUTCOMES.map((outcome) => (
              <option key={outcome} value={outcome}>
                {upperFirst(outcome)}
              </option>
            ))}
          </select>
        </FilterForm>
        <Loaded query={found} none={none}>
          {(executions) => (
            <ol className="rows">
              {executions.map((execution) => (
                <Execution key={execution.id} execution={execution} />
              ))}
            </ol>
          )}
        </Loaded>
      </Panel>
      <ShowMore query={found} />
    </>
  );
}

function Execution({ execution }: { execution: ToolExecution }) {
  const { tool_name, agent_id, success, failure_reason, duration_ms, created_at, conversation_id, untimed } =
    execution;
  const summary = (
    <>
      <span className="grow">
        <span className="row">
          <span className="mono clip">{tool_name}</span>
          {!untimed && <SourceBadge call={execution} />}
        </span>
        <span className="row wrap fine">
          <Owner of={execution} />
          <ConversationName id={conversation_id} title={execution.conversation_title} isLink={false} />
          <span>
            {untimed ? `Imported ${formatTime(created_at)}` : `${agent_id} · ${formatTime(created_at)}`}
          </span>
        </span>
      </span>
      <StatusLabel call={{ status: success ? 'succeeded' : 'failed', failure_reason }} />
      <span className="figure duration wide-only">
        {execution.started_at && !untimed && formatDuration(duration_ms)}
      </span>
    </>
  );
  return (
    <li>
      <Disclosure className="execution" summary={summary}>
        <div className="stack">
          <CallDetails call={execution} conversationId={conversation_id} />
          <Link href={`/conversations/${conversation_id}`}>Open the conversation</Link>
        </div>
      </Disclosure>
    </li>
  );
}
