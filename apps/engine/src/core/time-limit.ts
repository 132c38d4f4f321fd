import type { Rules } from './rules';
import { finalStep, openRuns } from './state';
import type { Run, RunClock, Thread } from './state';

export const startClock = (time: string): RunClock => ({ spentMs: 0, since: Date.parse(time), openGates: 0 });

function spentMs({ spentMs, since, openGates }: RunClock, now: number): number {
  return spentMs + (openGates > 0 ? 0 : Math.max(0, now - since));
}

/** The time that a person takes to decide is not the agent's, so its clock stands still while a gate is open. */
export function countGate(clock: RunClock, change: 1 | -1, time: string): RunClock {
  const now = Date.parse(time);
  return { spentMs: spentMs(clock, now), since: now, openGates: clock.openGates + change };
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
  const running = openRuns(thread).filter(({ clock }) => clock.openGates === 0);
  return running.reduce((least, run) => Math.min(least, msLeft(run, rules, now)), Infinity);
}
