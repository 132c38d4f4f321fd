import type { LoggedEvent } from '@threadlog/api/client';
import type { EventData } from '@threadlog/events';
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
  const outcome = ('reason' in data && data.reason) || ('resolution' in data && data.resolution);
  return ['action_name' in data && data.action_name, 'step' in data && data.step, outcome]
    .filter(Boolean)
    .join(': ');
}

const whoIs = (agent: string) => (agent === HUMAN ? 'a person' : agent);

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
