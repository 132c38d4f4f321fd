import {
  CircleHelp,
  CirclePause,
  CircleStop,
  Clock,
  Hand,
  MessageCircleQuestion,
  Moon,
  Undo2,
  UserRound,
} from 'lucide-react';
import { useContext } from 'react';
import type { ReactNode } from 'react';
import type { TurnState } from '@threadlog/api/client';
import { DoubtContext } from '../live/doubt';
import type { Doubt } from '../live/doubt';
import { hasEnded, isPersonsTurn, isReply } from '../live/turns';
import { formatTime } from '../ui/format';
import { Spinner } from '../ui/states';

interface Look {
  /** Without one it is only read aloud. */
  tone?: string;
  icon?: ReactNode;
  text: string;
  /** It changes often, so it is not read aloud each time. */
  detail?: string;
}

const names = new Intl.ListFormat('en');

export function Progress({ turn }: { turn: TurnState }) {
  const { tone, icon, text, detail } = lookOf(turn, useContext(DoubtContext));
  return (
    <>
      <span role="status">
        <span className={tone ? `status working tone-${tone}` : 'unseen'}>
          {icon} {text}
        </span>
      </span>
      {detail && <span className="fine">{detail}</span>}
    </>
  );
}

function lookOf(turn: TurnState, doubt: Doubt): Look {
  if (hasEnded(turn)) return endingOf(turn);
  const look = openLookOf(turn);
  const inDoubt = { tone: 'quiet', icon: <CircleHelp /> };
  if (doubt === 'held')
    return { tone: 'warn', icon: <CirclePause />, text: 'Held until an admin releases it' };
  if (doubt === 'stale') {
    const last = turn.state === 'running' ? 'Running' : look.text;
    return { ...inDoubt, text: `${last} when last seen. It may have moved on.` };
  }
  return doubt && turn.state === 'running'
    ? { ...inDoubt, text: 'Standing still. It goes on by itself.' }
    : look;
}

function openLookOf(turn: TurnState): Look {
  const [wait] = turn.model_waits ?? [];
  if (wait)
    return {
      tone: 'warn',
      icon: <Clock />,
      text: `Waiting for the provider of ${wait.model}: ${wait.error}`,
      detail: `Next try ${formatTime(wait.retry_at)} · gives up ${formatTime(wait.gives_up_at)}`,
    };
  if (turn.state === 'running') return { tone: 'busy', icon: <Spinner />, text: whoIsWorking(turn) };
  if (turn.state === 'queued') return { tone: 'quiet', icon: <Clock />, text: 'Queued' };
  if (turn.executions.some(({ status, wait, sleeps_until }) => status === 'paused' && !wait && !sleeps_until))
    return { tone: 'warn', icon: <Hand />, text: 'Waiting for approval' };
  if (turn.executions.some(({ wait }) => wait === 'client'))
    return { tone: 'warn', icon: <MessageCircleQuestion />, text: 'Waiting for an answer' };
  const [wakesAt] = turn.executions.flatMap(({ sleeps_until }) => sleeps_until ?? []).sort();
  if (wakesAt) return { tone: 'quiet', icon: <Moon />, text: `Sleeping until ${formatTime(wakesAt)}` };
  return { tone: 'quiet', icon: <Clock />, text: 'Waiting for a job' };
}

function endingOf(turn: TurnState): Look {
  const { state, reason } = turn;
  if (state === 'completed' && isPersonsTurn(turn) && !isReply(turn))
    return { tone: 'quiet', icon: <UserRound />, text: 'Passed to a person' };
  if (state === 'completed') return { text: 'Completed' };
  if (state === 'failed') return { tone: 'bad', text: 'Failed' };
  if (reason === 'withdrawn') return { tone: 'quiet', icon: <Undo2 />, text: 'Withdrawn' };
  if (reason === 'no_final_reply') return { tone: 'quiet', text: 'The transcript has no reply here' };
  return { tone: 'quiet', icon: <CircleStop />, text: 'Stopped' };
}

function whoIsWorking({ steps, agent }: TurnState): string {
  const members = new Set(steps.filter((step) => step.status === 'running').map((step) => step.agent_name));
  const working = members.size > 0 ? [...members] : [agent ?? 'The agent'];
  return `${names.format(working)} ${working.length > 1 ? 'are' : 'is'} working…`;
}
