import type { Shape } from '@threadlog/api';
import type { Caller } from '@threadlog/events';
import { apiTime, missionRuns } from '@threadlog/history';
import { publicThreadError } from '@threadlog/turn';
import type { Tables } from '../conversations/tables';

type Mission = Shape<'Mission'>;

/** Missions live in NATS and are served without the database, but then without how their runs went. */
export async function withRuns(tables: Tables, { endUser }: Caller, missions: Mission[]): Promise<Mission[]> {
  const fired = missions.filter(({ last_message_id }) => last_message_id !== null);
  const runs = fired.length > 0 ? await tables.ifAvailable((db) => missionRuns(db, fired)) : [];
  const runOf = new Map(runs?.map((run) => [run.conversation_id, run]));
  return missions.map((mission) => {
    const run = runOf.get(mission.thread_id);
    if (!run) return mission;
    const { id: turn_id, state, ended_at, failed_runs } = run;
    const error = endUser && run.error !== null ? publicThreadError(run.public_error) : run.error;
    return {
      ...mission,
      failed_runs,
      last_run: { turn_id, state, error, ended_at: ended_at && apiTime(ended_at) },
    };
  });
}
