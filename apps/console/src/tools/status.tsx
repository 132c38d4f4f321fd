import {
  Ban,
  CircleCheck,
  CircleHelp,
  CircleStop,
  CircleX,
  Clock,
  Hand,
  LoaderCircle,
  Moon,
} from 'lucide-react';
import { useContext } from 'react';
import type { Shape } from '@threadlog/api';
import type { CallState } from '@threadlog/api/client';
import { DoubtContext } from '../live/doubt';
import type { Doubt } from '../live/doubt';

type Call = Pick<CallState, 'status' | 'failure_reason' | 'wait' | 'sleeps_until'>;

const LOOKS = {
  waiting: { label: 'Waiting', tone: 'quiet', Icon: Clock },
  paused: { label: 'Needs approval', tone: 'warn', Icon: Hand },
  client: { label: 'Waiting for the user', tone: 'warn', Icon: Clock },
  callback: { label: 'Waiting for its job', tone: 'busy', Icon: Clock },
  sleeping: { label: 'Sleeping', tone: 'quiet', Icon: Moon },
  running: { label: 'Running', tone: 'busy', Icon: LoaderCircle },
  was_running: { label: 'Was running', tone: 'quiet', Icon: CircleHelp },
  succeeded: { label: 'Succeeded', tone: 'good', Icon: CircleCheck },
  failed: { label: 'Failed', tone: 'bad', Icon: CircleX },
  denied: { label: 'Denied', tone: 'quiet', Icon: Ban },
  expired: { label: 'Expired', tone: 'quiet', Icon: Clock },
  stopped: { label: 'Stopped', tone: 'quiet', Icon: CircleStop },
  cancelled: { label: 'Cancelled', tone: 'quiet', Icon: CircleStop },
  outcome_unknown: { label: 'Outcome unknown', tone: 'warn', Icon: CircleHelp },
};

const hasLook = (reason: string | null): reason is keyof typeof LOOKS => reason !== null && reason in LOOKS;

export function lookOf({ status, failure_reason, wait, sleeps_until }: Call, doubt?: Doubt) {
  if (status === 'running' && doubt) return LOOKS.was_running;
  if (sleeps_until) return LOOKS.sleeping;
  return LOOKS[hasLook(failure_reason) ? failure_reason : (wait ?? status)];
}

export function StatusLabel({ call }: { call: Call }) {
  return <Label {...lookOf(call, useContext(DoubtContext))} />;
}

export function StepStatusLabel({ step: { status } }: { step: Shape<'ToolStep'> }) {
  const doubt = useContext(DoubtContext);
  if (status === 'running' && doubt) return <Label {...LOOKS.was_running} />;
  return <Label {...LOOKS[status === 'unknown' ? 'outcome_unknown' : status]} />;
}

function Label({ label, tone, Icon }: (typeof LOOKS)[keyof typeof LOOKS]) {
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
