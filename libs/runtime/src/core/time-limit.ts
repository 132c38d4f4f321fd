import type { Rules } from './rules';
import { finalStep, openRuns } from './state';
import type { Run, RunClock, Thread } from './state';

export const startClock = (time: string): RunClock => ({ spentMs: 0, since: Date.parse(time), waits: 0 });

function spentMs({ spentMs, since, waits }: RunClock, now: number): number {
  return spentMs + (waits > 0 ? 0 : Math.max(0, now - since));
}

/** The time that a person or a job takes is not the agent's, so its clock stands still meanwhile. */
export function countWait(clock: RunClock, change: 1 | -1, time: string): RunClock {
  const now = Date.parse(time);
  return { spentMs: spentMs(clock, now), since: now, waits: clock.waits + change };
}

function msLeft(run: Run, rules: Rules, now: number): number {
  const limit = rules.agents.get(run.agent)?.timeoutMs;
  return limit === undefined || finalStep(run) ? Infinity : limit - spentMs(run.clock, now);
}

/** The outermost run that has used up its agent's `timeoutMs`. */
export function overdueRun(thread: Thread, rules: Rules, now: number): Run | undefined {
  return openRuns(thread).find((run) => msLeft(run, rules, now) <= 0);
}

/** Infinity if no clock runs against a limit. */
export function msUntilOverdue(thread: Thread, rules: Rules, now: number): number {
  const running = openRuns(thread).filter(({ clock }) => clock.waits === 0);
  return running.reduce((least, run) => Math.min(least, msLeft(run, rules, now)), Infinity);
}
