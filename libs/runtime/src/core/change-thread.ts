// The ways in which an event may change a thread, which keep its lists, clocks and owner in step.
import { holdsPlace, isAtGate, lineOf, needsStep, openRuns, runOf, waitsForModel } from './state';
import type { Action, OpenCalls, Run, Thread } from './state';
import { countWait } from './time-limit';

export function changeRun(thread: Thread, executionId: string, change: (run: Run) => Partial<Run>): Thread {
  const index = thread.runs.findIndex((run) => run.executionId === executionId);
  const run = thread.runs[index];
  if (!run) return thread;
  const runs: [Run, ...Run[]] = [...thread.runs];
  runs[index] = { ...run, ...change(run) };
  return { ...thread, runs };
}

export function changeAction(
  thread: Thread,
  callId: string,
  change: (action: Action) => Partial<Action>,
): Thread {
  const action = thread.actions.get(callId);
  return action ? setAction(thread, { ...action, ...change(action) }) : thread;
}

/** The one place where an action changes, so that its run's lists of open calls follow. */
export function setAction(before: Thread, action: Action): Thread {
  const callId = action.call.call_id;
  const previous = before.actions.get(callId);
  let thread = { ...before, actions: before.actions.set(callId, action) };
  if (previous) thread = changeList(thread, previous, (list) => list.toSpliced(list.indexOf(previous), 1));
  return changeList(thread, action, (list) =>
    list.toSpliced(list.findLastIndex(({ order }) => order < action.order) + 1, 0, action),
  );
}

/** Changes the list in which the action belongs, if it is open. */
function changeList(thread: Thread, action: Action, change: (list: readonly Action[]) => Action[]): Thread {
  if (action.result) return thread;
  const stage = stageOf(action);
  return changeRun(thread, runOf(thread, action).executionId, ({ open }) => ({
    open: { ...open, [stage]: change(open[stage]) },
  }));
}

function stageOf(action: Action): keyof OpenCalls {
  if (isAtGate(action)) return 'atGate';
  if (action.wait) return 'awaited';
  return holdsPlace(action) ? 'started' : 'waiting';
}

export function withWaitCounted(
  thread: Thread,
  { data, time }: { data: { call_id: string }; time: string },
  change: 1 | -1,
): Thread {
  const action = thread.actions.get(data.call_id);
  return (action ? lineOf(thread, runOf(thread, action)) : []).reduce(
    (counted, run) =>
      changeRun(counted, run.executionId, ({ clock }) => ({ clock: countWait(clock, change, time) })),
    thread,
  );
}

/** With no step or tool under way, any engine may go on without waiting to hear from the last one. */
export function unownedIfStill(thread: Thread): Thread {
  const isBusy = (run: Run) =>
    (needsStep(run) && !waitsForModel(run)) || run.open.started.some((action) => !action.memberExecutionId);
  return openRuns(thread).some(isBusy) ? thread : { ...thread, owner: undefined };
}

export function unownedIfIdle(thread: Thread): Thread {
  // The owner may be in the middle of starting such a call.
  const isStartingCalls = openRuns(thread).some(({ open }) => open.waiting.length > 0);
  return isStartingCalls ? thread : unownedIfStill(thread);
}
