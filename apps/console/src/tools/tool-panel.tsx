import { countBy } from 'es-toolkit/array';
import { Wrench } from 'lucide-react';
import { useContext } from 'react';
import type { CallState, TurnState } from '@threadlog/api/client';
import { Files } from '../chat/files';
import { DoubtContext } from '../live/doubt';
import type { Doubt } from '../live/doubt';
import { Disclosure } from '../ui/disclosure';
import { countOf, formatDuration } from '../ui/format';
import { useNow } from '../ui/use-now';
import { CallDetails } from './call-details';
import { CallProgress } from './call-progress';
import { lookOf, SourceBadge, StatusLabel } from './status';
import { waterfall } from './waterfall';
import type { Span, WaterfallBar } from './waterfall';

const MOST_PIPS = 12;
const TICK_MS = 200;

interface Props {
  conversationId: string;
  turn: TurnState;
  /** Those of the turn's calls that no remark stands between. */
  calls: CallState[];
}

export function ToolPanel(props: Props) {
  const { conversationId, calls } = props;
  const doubt = useContext(DoubtContext);
  if (calls.length === 0) return null;
  const summary = (
    <>
      <Wrench className="muted" /> <strong>{countOf(calls.length, 'tool call')}</strong>
      <span className="grow clip muted">{exceptions(calls, doubt)}</span>
      <span className="pips">
        {calls.slice(-MOST_PIPS).map((call) => (
          <span key={call.id} className={`tone-${lookOf(call, doubt).tone}`} />
        ))}
      </span>
    </>
  );
  // Only what a tool gives the user has a name. The files of a result are for the model, and stay inside the call.
  const downloads = calls.flatMap(({ files = [] }) => files).filter(({ filename }) => filename !== undefined);
  return (
    <>
      <Disclosure className="card" summary={summary}>
        <Calls {...props} />
      </Disclosure>
      {calls.map((call) => call.ended_at === null && <CallProgress key={call.id} call={call} />)}
      {downloads.length > 0 && (
        <div>
          <Files conversationId={conversationId} files={downloads} />
        </div>
      )}
    </>
  );
}

/** Such as "2 running · 1 failed". */
function exceptions(calls: CallState[], doubt: Doubt): string {
  const others = calls.filter((call) => call.status !== 'succeeded');
  const counts = Object.entries(countBy(others, (call) => lookOf(call, doubt).label.toLowerCase()));
  const hooked = calls.filter(hasVerdict).length;
  if (hooked > 0) counts.push(['with a hook’s verdict', hooked]);
  return counts.map(([label, count]) => `${count} ${label}`).join(' · ');
}

const hasVerdict = ({ on_call, on_result }: CallState) => (on_call ?? on_result) !== undefined;

/** Without `now`, a call that has not ended has none. */
function spanOf({ started_at, ended_at, untimed }: CallState, now: number | undefined): Span | undefined {
  const end = ended_at ? Date.parse(ended_at) : now;
  if (!started_at || untimed || end === undefined) return undefined;
  const start = Date.parse(started_at);
  return { start, end: Math.max(start, end) };
}

function Calls({ conversationId, turn, calls }: Props) {
  const doubt = useContext(DoubtContext);
  const now = useNow(calls.some((call) => call.status === 'running') ? TICK_MS : undefined);
  const spans = calls.map((call) => spanOf(call, doubt ? undefined : now));
  const bars = waterfall(spans);
  return (
    <ol className="rows" aria-label="Tool calls">
      {calls.map((call, index) => {
        const span = spans[index];
        const isMember = turn.steps.some((step) => step.call_id === call.call_id);
        const knowsSource =
          !turn.imported && !call.untimed && call.status !== 'waiting' && call.status !== 'paused';
        const summary = (
          <>
            <span className="row">
              <span className="mono clip">
                {call.agent_id !== turn.agent && !turn.imported && (
                  <span className="muted">{call.agent_id}/</span>
                )}
                {call.tool_name}
              </span>
              {isMember ? (
                <span className="badge tone-quiet">Agent</span>
              ) : (
                knowsSource && <SourceBadge call={call} />
              )}
              {hasVerdict(call) && <span className="badge tone-warn">Hook</span>}
            </span>
            <StatusLabel call={call} />
            <Bar bar={bars[index]} tone={lookOf(call).tone} />
            <span className="figure">
              {span && formatDuration(call.duration_ms ?? span.end - span.start)}
            </span>
          </>
        );
        return (
          <li key={call.id}>
            <Disclosure className="call" summary={summary}>
              <CallDetails call={call} conversationId={conversationId} hasArguments={!turn.imported} />
            </Disclosure>
          </li>
        );
      })}
    </ol>
  );
}

function Bar({ bar, tone }: { bar?: WaterfallBar; tone: string }) {
  if (!bar) return <span />;
  const label = bar.overlaps > 0 ? `Overlapped ${countOf(bar.overlaps, 'other call')}` : 'Ran alone';
  const style = { left: `min(${100 * bar.left}%, 100% - 4px)`, width: `${100 * bar.width}%` };
  return (
    <span className={`track tone-${tone}`} role="img" aria-label={label} title={label}>
      <span style={style} />
    </span>
  );
}
