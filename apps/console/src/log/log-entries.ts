import type { LoggedEvent } from '@threadlog/client';

type Event = LoggedEvent['event'];

const TONES: Partial<Record<Event['type'], string>> = {
  MessageReceived: 'busy',
  StepCompleted: 'busy',
  ActionExecuted: 'good',
  ThreadCompleted: 'good',
  ActionFailed: 'bad',
  ThreadFailed: 'bad',
  GatePaused: 'warn',
  GateResolved: 'warn',
};

export const toneOf = (event: Event) => TONES[event.type] ?? 'quiet';

export function gistOf(event: Event): string {
  switch (event.type) {
    case 'MessageReceived':
      return event.data.content;
    case 'ThreadStarted':
      return event.data.agent;
    case 'StepCompleted':
      return event.data.calls.map((call) => call.action_name).join(', ') || event.data.text;
    case 'ActionStarted':
    case 'ActionExecuted':
    case 'ActionResultLate':
    case 'GatePaused':
      return event.data.action_name;
    case 'ActionFailed':
      return `${event.data.action_name}: ${event.data.reason}`;
    case 'GateResolved':
      return `${event.data.action_name}: ${event.data.resolution}`;
    case 'ThreadFailed':
    case 'ThreadStopped':
      return event.data.reason;
    case 'V1RowImported':
      return event.data.role;
    default:
      return '';
  }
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
