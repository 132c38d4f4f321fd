import { useQueryClient } from '@tanstack/react-query';
import { Pause, Pencil, Play, Zap } from 'lucide-react';
import { useRef, useState } from 'react';
import { Link } from 'wouter';
import { useAction } from '../health/use-action';
import { refreshLists } from '../shell/lists';
import { isOwn, useSession } from '../shell/session';
import { Button } from '../ui/button';
import { FormDialog } from '../ui/dialog';
import { Fold } from '../ui/fold';
import { formatTime } from '../ui/format';
import { newKey } from '../ui/new-key';
import { Problem } from '../ui/states';
import { useDeliberate } from '../ui/use-deliberate';
import { Owner } from '../ui/whose';
import { commandMission } from './mission-api';
import type { MissionCommand, Mission } from './mission-api';
import { MissionForm } from './mission-form';
import { failuresOf, outcomeOf, standingOf } from './mission-standing';

export function MissionCard({ mission }: { mission: Mission }) {
  const session = useSession();
  const { client } = session;
  const isMine = isOwn(session, mission);
  const queries = useQueryClient();
  const deliberate = useDeliberate(mission.id);
  const [dialog, setDialog] = useState<'edit' | 'end'>();
  const closeDialog = () => setDialog(undefined);
  // It changes only after a firing is confirmed, so that a second try is the same firing.
  const firingKey = useRef(newKey());
  const [startedAt, setStartedAt] = useState<string>();
  const command = useAction(
    async (name: MissionCommand) => {
      setStartedAt(undefined);
      await commandMission(client, mission, name, firingKey.current);
      if (name === 'fire') {
        firingKey.current = newKey();
        setStartedAt(new Date().toISOString());
      }
      await refreshLists(queries);
      closeDialog();
    },
    { undone: 'Not done.' },
  );
  const run = (name: MissionCommand) => deliberate(() => command.isPending || command.run(name));
  const { name, goal, status, last_error } = mission;
  const isActive = status === 'active';
  const standing = standingOf(mission);
  const failures = failuresOf(mission);
  return (
    <section className="card mission stack" aria-label={name}>
      <div className="row">
        <h2 className="grow">{name}</h2>
        <span className={`badge tone-${standing.tone}`}>{standing.label}</span>
      </div>
      {!isMine && (
        <p className="fine">
          <Owner of={mission} />
        </p>
      )}
      <Fold text={goal}>
        <p className="verbatim" dir="auto">
          {goal}
        </p>
      </Fold>
      <Facts mission={mission} />
      {failures && <p className="notice tone-bad">{failures}</p>}
      {last_error && <p className="notice tone-warn">The last scheduled run sent nothing: {last_error}</p>}
      <div className="row wrap">
        {!isMine && isActive && (
          <Button onClick={run('pause')}>
            <Pause /> Pause
          </Button>
        )}
        {isMine && status !== 'completed' && (
          <>
            <Button disabled={!isActive} aria-disabled={command.isPending} onClick={run('fire')}>
              <Zap /> Run now
            </Button>
            <Button onClick={run(isActive ? 'pause' : 'resume')}>
              {isActive ? <Pause /> : <Play />} {isActive ? 'Pause' : 'Resume'}
            </Button>
            <Button look="bare" onClick={() => setDialog('edit')}>
              <Pencil /> Edit
            </Button>
            <Button look="bare" onClick={() => setDialog('end')}>
              End
            </Button>
          </>
        )}
        <span className="fine" role="status">
          {startedAt && `Run started at ${formatTime(startedAt)}.`}
        </span>
        <Link className="button bare last" href={`/conversations/${mission.thread_id}`}>
          Open its conversation
        </Link>
      </div>
      {command.problem && !dialog && <Problem>{command.problem}</Problem>}
      {dialog === 'edit' && <MissionForm mission={mission} onClose={closeDialog} />}
      {dialog === 'end' && (
        <FormDialog
          title="End the mission?"
          confirm="End for good"
          isDestructive
          action={command}
          onConfirm={() => command.run('complete')}
          onClose={closeDialog}
        >
          <p>
            <strong>{name}</strong> will never run again. Its conversation stays.
          </p>
        </FormDialog>
      )}
    </section>
  );
}

function Facts({ mission }: { mission: Mission }) {
  const { cron, timezone, agent, tools, next_fire_at, last_fired_at } = mission;
  const facts = {
    Schedule: cron ? `${cron} (${timezone})` : 'Only by hand',
    'Next run': next_fire_at && formatTime(next_fire_at),
    'Last run': last_fired_at ? formatTime(last_fired_at) : 'Never',
    'Its state': outcomeOf(mission),
    Agent: agent,
    'Only these tools': tools && (tools.join(', ') || 'None'),
  };
  return (
    <dl className="row wrap inline-facts">
      {Object.entries(facts)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt className="fine">{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
