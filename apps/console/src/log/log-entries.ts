import type { LoggedEvent } from '@threadlog/api/client';
import type { EventData } from '@threadlog/events';
import { endingOf } from '@threadlog/turn';
import { HUMAN } from '../live/turns';
import { formatTime } from '../ui/format';

type Event = LoggedEvent['event'];

const TONES: Partial<Record<Event['type'], string>> = {
  MessageReceived: 'busy',
  MessageJoined: 'busy',
  ConversationAssigned: 'warn',
  StepCompleted: 'busy',
  ToolStepCompleted: 'good',
  ToolStepFailed: 'bad',
  ActionExecuted: 'good',
  ThreadCompleted: 'good',
  ActionFailed: 'bad',
  ThreadFailed: 'bad',
  StepWaiting: 'warn',
  GatePaused: 'warn',
  GateResolved: 'warn',
  AlwaysWithdrawn: 'warn',
};

export const toneOf = (event: Event) => TONES[event.type] ?? 'quiet';

export function gistOf({ type, data }: Event): string {
  if (type === 'MessageReceived') return gistOfMessage(data);
  if (type === 'MessageJoined') return data.content;
  if (type === 'ConversationAssigned')
    return `to ${whoIs(data.to)}${data.assigned_by === undefined ? '' : `, by ${data.assigned_by}`}`;
  if (type === 'ThreadStarted') return whoIs(data.agent);
  if (type === 'ActionSleeping') return `${data.action_name}: until ${formatTime(data.until)}`;
  if (type === 'FileAttached') return `${data.action_name}: ${data.file.filename ?? data.file.media_type}`;
  if (type === 'StepWaiting') return data.error;
  if (type === 'V1RowImported') return data.role;
  if (type === 'StepCompleted') return data.calls.map((call) => call.action_name).join(', ') || data.text;
  if (type === 'GateResolved') return gistOfDecision(data);
  return [
    'action_name' in data && data.action_name,
    'step' in data && data.step,
    'reason' in data && data.reason,
  ]
    .filter(Boolean)
    .join(': ');
}

const whoIs = (agent: string) => (agent === HUMAN ? 'a person' : agent);

/** Its `reason` is a person's words, which must not pass for the outcome. */
function gistOfDecision({ action_name, resolution, resolved_by, reason }: EventData<'GateResolved'>): string {
  const by = resolved_by === null ? '' : ` by ${resolved_by}`;
  return `${action_name}: ${resolution}${by}${reason ? `. Reason: “${reason}”` : ''}`;
}

/** For a turn whose loaded events have no rows. `hasMore` says that the log has further pages. */
export function whyNoRows(entries: LoggedEvent[], hasMore: boolean): string {
  const ending = entries.find(({ event }) => endingOf(event))?.event;
  if (ending?.type === 'ThreadCompleted') return 'The turn has completed, but the table lacks its rows.';
  if (!ending && hasMore) return 'Not loaded yet. Rows come with a turn’s last event: press “Show more”.';
  return 'None. Rows are written when a thread completes.';
}

function gistOfMessage({ content, job, reply, sent_by, steers }: EventData<'MessageReceived'>): string {
  if (job) return `Background job of ${job.action_name}: ${job.outcome}`;
  if (reply !== undefined) return `Reply by ${sent_by}: ${reply}`;
  return steers === undefined ? content : `Steer: ${content}`;
}

/** A queued message joins its own turn, or the one that it steered. Neighbouring events that have no turn make one group. */
export function groupByTurn(entries: LoggedEvent[]): [string, LoggedEvent[]][] {
  const hosts = new Map<string | undefined, string | undefined>();
  for (const { event } of entries)
    if (event.type === 'MessageJoined') hosts.set(event.data.message_id, event.turnid);
  const groups = new Map<string, LoggedEvent[]>();
  let loose: string | undefined;
  for (const entry of entries) {
    const { turnid, id } = entry.event;
    loose = turnid ? undefined : (loose ?? id);
    const key = hosts.get(turnid) ?? turnid ?? loose ?? id;
    groups.set(key, [...(groups.get(key) ?? []), entry]);
  }
  return [...groups];
}
