import type { LoggedEvent } from '@threadlog/api/client';

type Event = LoggedEvent['event'];

const TONES: Partial<Record<Event['type'], string>> = {
  MessageReceived: 'busy',
  StepCompleted: 'busy',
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
  if (type === 'MessageReceived') return data.content;
  if (type === 'ThreadStarted') return data.agent;
  if (type === 'StepWaiting') return data.error;
  if (type === 'V1RowImported') return data.role;
  if (type === 'StepCompleted') return data.calls.map((call) => call.action_name).join(', ') || data.text;
  const outcome = ('reason' in data && data.reason) || ('resolution' in data && data.resolution);
  return ['action_name' in data && data.action_name, outcome].filter(Boolean).join(': ');
}

/** A queued message joins its own turn. Neighbouring events that have no turn make one group. */
export function groupByTurn(entries: LoggedEvent[]): [string, LoggedEvent[]][] {
  const groups = new Map<string, LoggedEvent[]>();
  let loose: string | undefined;
  for (const entry of entries) {
    const { turnid, id } = entry.event;
    loose = turnid ? undefined : (loose ?? id);
    const key = turnid ?? loose ?? id;
    groups.set(key, [...(groups.get(key) ?? []), entry]);
  }
  return [...groups];
}
