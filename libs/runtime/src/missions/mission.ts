import { Cron } from 'croner';
import type { Shape } from '@threadlog/api';
import { RefusalError } from '@threadlog/events';
import type { Person } from '@threadlog/events';

export type MissionRequest = Shape<'CreateMissionDto'>;
export type MissionEdit = Shape<'EditMissionDto'>;
export type Mission = Shape<'Mission'>;

const MAX_NAME_LENGTH = 200;
/** Room to list every second, minute and hour. A pattern is parsed and stored again at each tick. */
const MAX_CRON_LENGTH = 600;
const MAX_BYTES = 64 * 1024;

function checkTexts(request: Pick<Mission, 'name' | 'goal'>): void {
  const { name, goal } = request;
  if (name.trim() === '' || name.length > MAX_NAME_LENGTH)
    throw invalid(`name must have 1 to ${MAX_NAME_LENGTH} characters.`);
  checkGoal(goal, request);
}

/** `whole` is the mission, where more of it is known. */
export function checkGoal(goal: string, whole: object = { goal }): void {
  if (goal.trim() === '') throw invalid('goal must not be empty.');
  if (Buffer.byteLength(JSON.stringify(whole)) > MAX_BYTES)
    throw invalid('The mission is over the limit of 64 KiB. Shorten its goal.');
}

export function newMission(
  id: string,
  { userId, tenant }: Person,
  request: MissionRequest,
  now: Date,
): Mission {
  const { name, goal, cron = null, timezone = 'UTC', agent = null, tools = null } = request;
  checkTexts(request);
  return {
    id,
    user_id: userId,
    tenant,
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

/** A field that is null is cleared. The next tick moves only if the schedule changes. */
export function edited(mission: Mission, edit: MissionEdit, now: Date): Mission {
  refuseIfCompleted(mission);
  const { name = mission.name, goal = mission.goal, cron = mission.cron } = edit;
  const { timezone = mission.timezone, agent = mission.agent, tools = mission.tools } = edit;
  const fields = { name, goal, cron, timezone, agent, tools };
  checkTexts(fields);
  if (cron === mission.cron && timezone === mission.timezone) return { ...mission, ...fields };
  const tick = firstTick(fields, now);
  return { ...mission, ...fields, next_fire_at: mission.status === 'active' ? tick : null };
}

export function paused(mission: Mission): Mission {
  refuseIfCompleted(mission);
  return { ...mission, status: 'paused', next_fire_at: null };
}

/** Ticks that passed during the pause are not made up for. */
export function resumed(mission: Mission, now: Date): Mission {
  refuseIfCompleted(mission);
  if (mission.status === 'active') return mission;
  return { ...mission, status: 'active', next_fire_at: nextTick(mission, now) };
}

export const completed = (mission: Mission): Mission => ({
  ...mission,
  status: 'completed',
  next_fire_at: null,
});

type Dated = Pick<Mission, 'created_at' | 'id'>;

export const oldestFirst = (a: Dated, b: Dated) => (a.created_at + a.id < b.created_at + b.id ? -1 : 1);

function refuseIfCompleted({ status }: Mission): void {
  if (status === 'completed') throw new RefusalError('conflict', 'The mission is completed.');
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

/** Of any three ticks of a pattern that names several seconds, two are in one minute. */
const TICKS_COMPARED = 3;

/** The quick answer to a schedule that is too dense. What this misses, `notBefore` holds back. */
export function refuseIfDense({ cron, timezone }: Schedule, gapSeconds: number, now: Date): void {
  if (cron === null) return;
  let before = -Infinity;
  for (const tick of new Cron(cron, { timezone }).nextRuns(TICKS_COMPARED, now)) {
    if (tick.getTime() - before < gapSeconds * 1000)
      throw invalid(`cron must have its ticks at least ${gapSeconds} s apart (THREADLOG_TICK_GAP_SECONDS).`);
    before = tick.getTime();
  }
}

/** Puts the next tick off, if it would come sooner. */
export function notBefore(mission: Mission, earliest: number): Mission {
  const isTooSoon = mission.next_fire_at !== null && Date.parse(mission.next_fire_at) < earliest;
  return isTooSoon ? { ...mission, next_fire_at: new Date(earliest).toISOString() } : mission;
}

function firstTick(schedule: Schedule, now: Date): string | null {
  if (schedule.cron !== null && schedule.cron.length > MAX_CRON_LENGTH)
    throw invalid(`cron must have at most ${MAX_CRON_LENGTH} characters.`);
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
