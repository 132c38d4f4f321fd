import type { EntityManager } from 'typeorm';
import type { TurnRow } from '../entities';

export interface MissionRuns extends Pick<
  TurnRow,
  'conversation_id' | 'id' | 'state' | 'error' | 'public_error' | 'ended_at'
> {
  /** Of the conversation's latest turns that ran to an end, those that failed in a row. */
  failed_runs: number;
}

const MOST_COUNTED = 100;

/** For each mission that has fired, the turn of its last firing. */
export function missionRuns(
  db: EntityManager,
  missions: { thread_id: string; last_message_id: string | null }[],
): Promise<MissionRuns[]> {
  return db.query(
    `SELECT t.conversation_id, t.id, t.state, t.error, t.public_error, t.ended_at, (
       SELECT count(*) FILTER (WHERE has_only_failed) FROM (
         SELECT bool_and(state = 'failed') OVER (ORDER BY received_version DESC) AS has_only_failed FROM turns
         WHERE conversation_id = t.conversation_id AND state IN ('completed', 'failed')
         ORDER BY received_version DESC LIMIT ${MOST_COUNTED}) latest) AS failed_runs
     FROM unnest($1::uuid[], $2::uuid[]) asked (conversation_id, id) JOIN turns t USING (conversation_id, id)`,
    [missions.map(({ thread_id }) => thread_id), missions.map(({ last_message_id }) => last_message_id)],
  );
}
