import { Workflow } from 'lucide-react';
import type { TurnState } from '@threadlog/api/client';
import { filesOf, firstMessageOf, isReply } from '../live/turns';
import type { TurnProps } from '../live/turns';
import { Disclosure } from '../ui/disclosure';
import { JsonView } from '../ui/json-view';
import { Files } from './files';
import { Said } from './said';

const JOB_ENDINGS: Record<string, { words: string; tone: string } | undefined> = {
  succeeded: { words: 'Succeeded', tone: 'good' },
  failed: { words: 'Failed', tone: 'bad' },
  timeout: { words: 'Timed out', tone: 'warn' },
};

/** What began a turn: a message, or the end of a background job. Nothing begins a person's reply. */
export function Opening({ conversationId, turn }: Omit<TurnProps, 'isLast'>) {
  if (isReply(turn)) return null;
  const text = firstMessageOf(turn);
  if (turn.job) return <JobReport job={turn.job} text={text} />;
  return (
    <>
      <Sender id={turn.sent_by} />
      <Said text={text} />
      <Files conversationId={conversationId} files={filesOf(turn)} />
    </>
  );
}

interface SteerProps extends Omit<TurnProps, 'isLast'> {
  steer: NonNullable<TurnState['steers']>[number];
}

export function Steer({ conversationId, turn, steer }: SteerProps) {
  return (
    <>
      <Sender id={steer.sent_by} />
      <Said text={steer.content} />
      <Files conversationId={conversationId} files={filesOf(turn, steer)} />
      <p className="fine joined">Joined this turn</p>
    </>
  );
}

function Sender({ id }: { id?: string }) {
  if (id === undefined) return null;
  return (
    <p className="speaker sender">
      Sent by the admin <bdi>{id}</bdi>
    </p>
  );
}

function JobReport({ job, text }: { job: NonNullable<TurnState['job']>; text: string }) {
  const { words, tone } = JOB_ENDINGS[job.outcome] ?? { words: job.outcome, tone: 'quiet' };
  const summary = (
    <>
      <Workflow className="muted" /> <strong>Background job</strong>
      <span className="grow mono clip">{job.tool_name}</span>
      <span className={`status tone-${tone}`}>{words}</span>
    </>
  );
  return (
    <Disclosure className="card" summary={summary}>
      <div className="prose">
        <JsonView label="Report" text={text} />
      </div>
    </Disclosure>
  );
}
