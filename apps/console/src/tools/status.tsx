import { Ban, CircleCheck, CircleHelp, CircleStop, CircleX, Clock, Hand, LoaderCircle } from 'lucide-react';
import { useContext } from 'react';
import type { CallState } from '@threadlog/api/client';
import { DoubtContext } from '../live/doubt';
import type { Doubt } from '../live/doubt';

type Call = Pick<CallState, 'status' | 'failure_reason' | 'wait'>;

const LOOKS = {
  waiting: { label: 'Waiting', tone: 'quiet', Icon: Clock },
  paused: { label: 'Needs approval', tone: 'warn', Icon: Hand },
  client: { label: 'Waiting for the user', tone: 'warn', Icon: Clock },
  callback: { label: 'Waiting for its job', tone: 'busy', Icon: Clock },
  running: { label: 'Running', tone: 'busy', Icon: LoaderCircle },
  was_running: { label: 'Was running', tone: 'quiet', Icon: CircleHelp },
  succeeded: { label: 'Succeeded', tone: 'good', Icon: CircleCheck },
  failed: { label: 'Failed', tone: 'bad', Icon: CircleX },
  denied: { label: 'Denied', tone: 'quiet', Icon: Ban },
  expired: { label: 'Expired', tone: 'quiet', Icon: Clock },
  stopped: { label: 'Stopped', tone: 'quiet', Icon: CircleStop },
  outcome_unknown: { label: 'Outcome unknown', tone: 'warn', Icon: CircleHelp },
};

const hasLook = (reason: string | null): reason is keyof typeof LOOKS => reason !== null && reason in LOOKS;

export function lookOf({ status, failure_reason, wait }: Call, doubt?: Doubt) {
  if (status === 'running' && doubt) return LOOKS.was_running;
  return LOOKS[hasLook(failure_reason) ? failure_reason : (wait ?? status)];
}

export function StatusLabel({ call }: { call: Call }) {
  const { label, tone, Icon } = lookOf(call, useContext(DoubtContext));
  return (
    <span className={`status tone-${tone}`}>
      <Icon className={Icon === LoaderCircle ? 'spin' : undefined} /> {label}
    </span>
  );
}

export function SourceBadge({ call }: { call: Pick<CallState, 'tool_type' | 'server_name'> }) {
  if (call.tool_type === 'local') return <span className="badge tone-quiet">Local</span>;
  return <span className="badge tone-busy">MCP{call.server_name && ` · ${call.server_name}`}</span>;
}
