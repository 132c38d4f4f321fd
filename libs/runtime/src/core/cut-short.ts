// Ends a run before it has answered. Each function gives one event: the gates and calls close first, and then the run.
import type { Draft, FailureReason } from '@threadlog/events';
import { actionFailed, billedTo, cutStep, elapsed, gateResolved, runFailed, totalsAtEnd } from './drafts';
import type { Unfinished } from './drafts';
import type { Situation } from './plan';
import { finalStep, hasOpenCalls, isAtGate, lineOf, openRuns } from './state';
import type { Run, Thread } from './state';
import { overdueRun } from './time-limit';

interface Cause {
  /** As the beginning of a sentence. */
  what: string;
  reason: FailureReason;
  reasonIfStarted?: FailureReason;
  requestedBy?: string;
}

const STOPPED: Cause = { what: 'The thread was stopped', reason: 'stopped' };

export function stopping(thread: Thread, requestedBy: string, situation: Situation): Draft {
  const [own] = thread.runs;
  const lastStep = unfinished(own, situation);
  return (
    closingCall(thread, own, { ...STOPPED, requestedBy }, situation) ?? {
      type: 'ThreadStopped',
      turnid: thread.turnId,
      data: { reason: 'stopped', ...lastStep, ...totalsAtEnd(thread, lastStep) },
    }
  );
}

export function givingUp(thread: Thread, situation: Situation): Draft {
  const [own] = thread.runs;
  const error = `${thread.takeovers} engines died or froze while running this thread, so it is not tried again.`;
  return (
    closingCall(thread, own, { ...STOPPED, reasonIfStarted: 'outcome_unknown' }, situation) ??
    runFailed(thread, own, { reason: 'too_many_takeovers', error }, situation.now)
  );
}

export function timingOut(thread: Thread, situation: Situation): Draft | undefined {
  const { rules, now } = situation;
  const run = overdueRun(thread, rules, now);
  if (!run) return undefined;
  const what = `The agent "${run.agent}" reached timeoutMs (${rules.agents.get(run.agent)?.timeoutMs})`;
  const failure = {
    reason: 'timeout',
    error: `${what} without an answer.`,
    ...unfinished(run, situation),
  };
  return (
    closingCall(thread, run, { what, reason: 'timeout' }, situation) ??
    runFailed(thread, run, failure, now, 'timeout')
  );
}

function unfinished(run: Run | undefined, { writtenBy }: Situation): Unfinished {
  if (!run) return {};
  const answer = finalStep(run);
  if (answer) return { partial_text: answer.text || undefined };
  const written = writtenBy?.(run);
  return written ? { ...cutStep(written), billed: billedTo(run, written.reported) } : {};
}

/** Closes one gate or call of `ending`, or of a member below it. A member's close before the call that opened its run. */
function closingCall(thread: Thread, ending: Run, cause: Cause, situation: Situation): Draft | undefined {
  const runs = openRuns(thread);
  const deepest = runs.findLast((run) => hasOpenCalls(run) && lineOf(thread, run).includes(ending));
  const { waiting = [], atGate = [], started = [], awaited = [] } = deepest?.open ?? {};
  const [action] = [waiting, atGate, started, awaited]
    .flatMap((list) => list.slice(0, 1))
    .sort((a, b) => a.order - b.order);
  if (!action) return undefined;
  const { what, reason, reasonIfStarted = reason, requestedBy = null } = cause;
  if (isAtGate(action))
    return gateResolved(thread, action, { resolution: 'cancelled', resolved_by: requestedBy });
  if (action.attempts === 0)
    return actionFailed(thread, action, { reason, error: `${what} before this call ran.` });
  const duration_ms = elapsed(action, situation.now);
  if (action.wait?.kind === 'client')
    return actionFailed(thread, action, { reason, error: `${what} before the user answered.`, duration_ms });
  const member = runs.find((run) => run.executionId === action.memberExecutionId);
  return actionFailed(thread, action, {
    reason: reasonIfStarted,
    error: `${what} while this call ran. It may or may not have taken effect.`,
    duration_ms,
    ...unfinished(member, situation),
  });
}
