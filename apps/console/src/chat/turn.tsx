import { CircleAlert, CircleStop, Clock, Hand, Paperclip } from 'lucide-react';
import { memo } from 'react';
import { Link } from 'wouter';
import type { PendingGate, TurnState } from '@threadlog/client';
import { CUT_NOTES } from '@threadlog/turn';
import { GateCard } from '../gates/gate-card';
import type { Draft } from '../live/drafts';
import { hasEnded } from '../live/turns';
import { ToolPanel } from '../tools/tool-panel';
import { formatDuration, formatTime } from '../ui/format';
import { Markdown } from '../ui/markdown';
import { Spinner } from '../ui/states';
import { AgentSteps } from './agent-steps';
import { Reasoning } from './reasoning';
import { Spend } from './spend';

interface Props {
  conversationId: string;
  turn: TurnState;
  gates?: PendingGate[];
  drafts?: Draft[];
}

const names = new Intl.ListFormat('en');

export const Turn = memo(function Turn({ conversationId, turn, gates = [], drafts = [] }: Props) {
  const memberRuns = new Set(turn.steps.map((step) => step.execution_id));
  const isOwn = (run: { agent: string; execution_id: string }) =>
    run.agent === turn.agent && !memberRuns.has(run.execution_id);
  const remarks = turn.model_steps.filter(isOwn).flatMap((step) => step.remark || []);
  const writing = drafts.find(isOwn)?.text;
  const reply = turn.response ?? (writing === remarks.at(-1) ? undefined : writing);
  return (
    <article className="turn">
      <p className="said verbatim" dir="auto" hidden={turn.user_input === ''}>
        {turn.user_input}
      </p>
      {turn.files && (
        <p className="muted verbatim">
          <Paperclip /> {names.format(turn.files.map((file) => file.filename ?? file.media_type))}
        </p>
      )}
      <Reasoning steps={turn.model_steps} drafts={drafts} />
      {remarks.map((remark, index) => (
        <div key={index} className="reply muted">
          <Markdown text={remark} />
        </div>
      ))}
      <AgentSteps turn={turn} drafts={drafts} />
      <ToolPanel turn={turn} />
      {gates.map((gate) => (
        <GateCard key={gate.request_id} gate={gate} />
      ))}
      {reply && (
        <div className="reply" dir="auto">
          <Markdown text={reply} />
        </div>
      )}
      {turn.finish_reason && (
        <p className="notice tone-warn">
          <CircleAlert /> {CUT_NOTES[turn.finish_reason]}
        </p>
      )}
      <footer className="row wrap turn-foot">
        <span role="status">
          <Progress turn={turn} />
        </span>
        {turn.superseded && <span className="badge tone-quiet">Superseded by an edit</span>}
        {hasEnded(turn) && <Timing turn={turn} />}
        <Spend of={turn} />
        {!turn.imported && (
          <Link className="figure" href={`/conversations/${conversationId}/log?turn=${turn.id}`}>
            Events
          </Link>
        )}
      </footer>
      {turn.state === 'failed' && (
        <p className="notice tone-bad verbatim">
          <CircleAlert /> {turn.error ?? 'This turn ended without a reply.'}
        </p>
      )}
    </article>
  );
});

function Timing({ turn: { agent, received_at, started_at, ended_at } }: { turn: TurnState }) {
  const took = started_at && ended_at && formatDuration(Date.parse(ended_at) - Date.parse(started_at));
  return <span className="figure">{[agent, formatTime(received_at), took].filter(Boolean).join(' · ')}</span>;
}

const RESTS = {
  queued: { className: 'status tone-quiet', icon: <Clock />, text: 'Queued' },
  paused: { className: 'status tone-warn', icon: <Hand />, text: 'Waiting for approval' },
  awaiting: { className: 'status tone-quiet', icon: <Clock />, text: 'Waiting for a result' },
  stopped: { className: 'status tone-quiet', icon: <CircleStop />, text: 'Stopped' },
  failed: { className: 'status tone-bad', icon: null, text: 'Failed' },
  completed: { className: 'unseen', icon: null, text: 'Completed' },
};

function Progress({ turn }: { turn: TurnState }) {
  const working = { className: 'status working tone-busy', icon: <Spinner />, text: whoIsWorking(turn) };
  const hasGate = turn.executions.some(({ status, wait }) => status === 'paused' && !wait);
  const state = turn.state === 'paused' && !hasGate ? 'awaiting' : turn.state;
  const { className, icon, text } = state === 'running' ? working : RESTS[state];
  return (
    <span className={className}>
      {icon} {text}
    </span>
  );
}

function whoIsWorking({ steps, agent }: TurnState): string {
  const members = new Set(steps.filter((step) => step.status === 'running').map((step) => step.agent_name));
  const working = members.size > 0 ? [...members] : [agent ?? 'The agent'];
  return `${names.format(working)} ${working.length > 1 ? 'are' : 'is'} working…`;
}
