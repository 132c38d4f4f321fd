import { Cron } from 'croner';
import type { Shape } from '@threadlog/api';
import { RefusalError } from '@threadlog/events';

export type MissionRequest = Shape<'CreateMissionDto'>;

/** It is stored as the API shows it. */
export type Mission = Shape<'Mission'>;

const MAX_NAME_LENGTH = 200;
const MAX_BYTES = 64 * 1024;

export function newMission(id: string, userId: string, request: MissionRequest, now: Date): Mission {
  const { name, goal, cron = null, timezone = 'UTC', agent = null, tools = null } = request;
  if (name.trim() === '' || name.length > MAX_NAME_LENGTH)
    throw invalid(`name must have 1 to ${MAX_NAME_LENGTH} characters.`);
  if (goal.trim() === '') throw invalid('goal must not be empty.');
  if (Buffer.byteLength(JSON.stringify(request)) > MAX_BYTES)
    throw invalid('The mission is over the limit of 64 KiB. Shorten its goal.');
  return {
    id,
    user_id: userId,
    thread_id: id,
    name,
    goal,
    cron,
    timezone,
    agent,
    tools,
    status: 'active',
    // With six fraction digits, like every other time that a list is paged by.
    created_at: now.toISOString().replace('Z', '000Z'),
    next_fire_at: firstTick({ cron, timezone }, now),
    last_fired_at: null,
    last_message_id: null,
    last_error: null,
  };
}

/** Missions that each create and fire the next would otherwise go on for ever. */
const MAX_CHAIN_LENGTH = 10;

/** The missions that lead to a firing, with the fired one last. It throws if that would not end. */
export function extendChain(firedFrom: readonly string[], { id }: Mission): string[] {
  if (firedFrom.includes(id)) {
    throw new RefusalError(
      'conflict',
      'A mission cannot be fired by its own turn, directly or through other missions. To repeat it, give it a cron.',
    );
  }
  if (firedFrom.length >= MAX_CHAIN_LENGTH) {
    throw new RefusalError('conflict', `At most ${MAX_CHAIN_LENGTH} missions may fire each other in a row.`);
  }
  return [...firedFrom, id];
}

type Schedule = Pick<Mission, 'cron' | 'timezone'>;

export function nextTick({ cron, timezone }: Schedule, after: Date): string | null {
  return cron === null ? null : (new Cron(cron, { timezone }).nextRun(after)?.toISOString() ?? null);
}

function firstTick(schedule: Schedule, now: Date): string | null {
  try {
    new Intl.DateTimeFormat('en', { timeZone: schedule.timezone });
  } catch {
    throw invalid('timezone must be an IANA name such as Europe/Paris.');
  }
  let tick: string | null;
  try {
    tick = nextTick(schedule, now);
  } catch (error) {
    throw invalid(`cron must be a pattern such as "0 9 * * 1-5". ${(error as Error).message}`);
  }
  if (schedule.cron !== null && tick === null) throw invalid('cron names no time in the future.');
  return tick;
}

const invalid = (message: string) => new RefusalError('invalid', message);
