export interface OpenCall {
  runId: string;
  /** `waiting`: asked for and not started. `paused`: at a gate, asleep, or awaiting its result from outside. */
  status: 'waiting' | 'paused' | 'running';
  /** The run that it opened, if it delegates to a member. */
  memberRunId?: string;
  /** How many calls of its step may run at once. */
  maxParallel?: number;
}

/** Whether nothing can happen in a turn until someone answers a gate or supplies a result, or a sleep is over. `calls` are all that have no result. */
export function isPaused(calls: readonly OpenCall[]): boolean {
  const runningByRun = new Map<string, number>();
  for (const { runId, status } of calls) {
    runningByRun.set(runId, (runningByRun.get(runId) ?? 0) + (status === 'running' ? 1 : 0));
  }
  const isHeldUp = ({ runId, status, memberRunId, maxParallel = Infinity }: OpenCall) => {
    if (status === 'paused') return true;
    if (status === 'waiting') return (runningByRun.get(runId) ?? 0) >= maxParallel;
    // A member without open calls is calling its model. One that has any is judged by those.
    return memberRunId !== undefined && runningByRun.has(memberRunId);
  };
  return calls.length > 0 && calls.every(isHeldUp);
}
