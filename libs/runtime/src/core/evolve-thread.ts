import { addTotals, NO_TOTALS } from '@threadlog/events';
import type { Billed, EventData, ThreadlogEvent } from '@threadlog/events';
import { cutOf } from '@threadlog/turn';
import type { CallResult } from '@threadlog/turn';
import {
  changeAction,
  changeRun,
  setAction,
  unownedIfIdle,
  unownedIfStill,
  withWaitCounted,
} from './change-thread';
import { withPagesAnswer } from './page-offer';
import { repeatsInLastStep } from './repeats';
import { hasOpenCalls, hasOwnTotals, isAwaited, lineOf, runOf } from './state';
import type { ActionResult, Run, Step, Terms, Thread } from './state';
import { withSteerJoined } from './steering';
import { countWait, startClock } from './time-limit';
import { NO_STEPS, noteSleep, noteToolStep } from './tool-steps';

export function newRun(
  run: Pick<Run, 'executionId' | 'agent' | 'input' | 'chain' | 'parentCallId'>,
  time: string,
): Run {
  return {
    ...run,
    steps: [],
    steers: [],
    open: { waiting: [], atGate: [], started: [], awaited: [] },
    totals: NO_TOTALS,
    clock: startClock(time),
  };
}

/** The events between a thread's start and its end. */
export function evolveThread(thread: Thread, event: ThreadlogEvent): Thread {
  switch (event.type) {
    case 'StepCompleted':
      return addStep(thread, event.data);
    case 'ContextCompacted': {
      const { execution_id, steps, summary: text } = event.data;
      return changeRun(withSpend(thread, event.data), execution_id, ({ summary }) => ({
        summary: steps === undefined ? summary : { steps, text },
      }));
    }
    case 'StepWaiting':
      return beginStepWait(thread, event.data);
    case 'StepResumed':
      return changeRun({ ...thread, starts: thread.starts + 1 }, event.data.execution_id, ({ wait }) => ({
        wait: wait && { ...wait, isOver: true },
      }));
    case 'ThreadResumed': {
      const takeovers = thread.takeovers + (event.data.taken_over_from ? 1 : 0);
      return { ...thread, owner: event.data.engine_id, starts: thread.starts + 1, takeovers };
    }
    case 'ThreadReleased':
      return { ...thread, owner: undefined };
    case 'ThreadStopRequested':
      return { ...withStopRequested(thread, event.data.requested_by), isStopUnannounced: false };
    case 'GatePaused': {
      const { gate_id: id, approvers, expires_at, hook_arguments: hookArguments } = event.data;
      const gate = { id, approvers, expiresAt: Date.parse(expires_at), ...termsIn(event.data) };
      return changeAction(withWaitCounted(thread, event, 1), event.data.call_id, () => ({
        gate,
        hookArguments,
      }));
    }
    case 'GateResolved': {
      const { call_id, resolution, resolved_by: resolvedBy, reason, arguments: laterArguments } = event.data;
      const { outdated, sent_arguments: sentArguments } = event.data;
      const edit = { isEdited: laterArguments !== undefined, sentArguments };
      const answered = withPagesAnswer(unownedIfStill(thread), event.data);
      return changeAction(withWaitCounted(answered, event, -1), call_id, ({ gate }) => ({
        gate: gate && { ...gate, resolution, resolvedBy, reason, outdated, ...edit },
        laterArguments,
      }));
    }
    case 'ActionStarted':
      return startAction(thread, event);
    case 'ActionWaiting': {
      const wait = { kind: event.data.wait, expiresAt: Date.parse(event.data.expires_at) };
      return changeAction(withWaitCounted(thread, event, 1), event.data.call_id, () => ({ wait }));
    }
    case 'ToolStepStarted':
    case 'ToolStepCompleted':
    case 'ToolStepFailed':
      return noteToolStep(thread, event);
    case 'ActionSleeping':
      return noteSleep(thread, event);
    case 'FileAttached': {
      const { call_id, step, file } = event.data;
      return changeAction(thread, call_id, ({ attachments = [] }) => ({
        attachments: [...attachments, { step, file }],
      }));
    }
    case 'MessageJoined':
      return changeRun(thread, thread.runs[0].executionId, (run) => withSteerJoined(run, event.data));
    case 'ActionExecuted': {
      const { call_id: callId, execution_id, output, output_ref: ref, files } = event.data;
      const { finish_reason, found_tools: foundTools } = event.data;
      const ended = endAction(thread, event, { output, ref, files, foundTools, cutBy: cutOf(finish_reason) });
      const to = thread.actions.get(callId)?.handoff;
      return to === undefined
        ? ended
        : changeRun(ended, execution_id, () => ({ dueHandoff: { to, callId } }));
    }
    case 'ActionFailed': {
      const { error, reason, billed } = event.data;
      return endAction(billed ? withSpend(thread, billed) : thread, event, { error, reason });
    }
    default:
      return thread;
  }
}

export function withStopRequested(thread: Thread, stopRequestedBy: string): Thread {
  return { ...unownedIfStill(thread), stopRequestedBy };
}

/** For a stop that another event entails, so that no tool can start before a `ThreadStopRequested` says so. */
export function withUnannouncedStop(thread: Thread, stopRequestedBy: string): Thread {
  if (thread.stopRequestedBy !== undefined) return thread;
  return { ...withStopRequested(thread, stopRequestedBy), isStopUnannounced: true };
}

/** The time for which a thread is held is not its agents'. */
export function withHoldCounted(thread: Thread, change: 1 | -1, time: string): Thread {
  return thread.runs.reduce(
    (counted, run) =>
      changeRun(counted, run.executionId, ({ clock }) => ({ clock: countWait(clock, change, time) })),
    thread,
  );
}

const termsIn = (data: EventData<'GatePaused' | 'ActionStarted'>): Terms => ({
  arguments: data.arguments,
  toolVersion: data.tool_version,
});

function addStep(before: Thread, step: Step): Thread {
  const { execution_id: executionId, agent, iteration } = step;
  let thread = changeRun(before, executionId, (run) => ({ steps: [...run.steps, step], wait: undefined }));
  for (const call of step.calls) {
    thread = setAction(thread, {
      call,
      order: thread.actions.size,
      executionId,
      agent,
      iteration,
      attempts: 0,
    });
  }
  return withSpend(thread, step);
}

function withSpend(before: Thread, spent: Billed): Thread {
  let thread = { ...before, totals: addTotals(before.totals, spent) };
  const run = thread.runs.find((other) => other.executionId === spent.execution_id);
  for (const counted of run ? lineOf(thread, run).filter(hasOwnTotals) : []) {
    thread = changeRun(thread, counted.executionId, ({ totals }) => ({ totals: addTotals(totals, spent) }));
  }
  return thread;
}

function beginStepWait(before: Thread, data: EventData<'StepWaiting'>): Thread {
  const { models, error } = data;
  const times = { retryAt: Date.parse(data.retry_at), givesUpAt: Date.parse(data.gives_up_at) };
  const thread = changeRun(withSpend(before, data), data.execution_id, ({ wait }) => ({
    wait: { models, error, ...times, count: (wait?.count ?? 0) + 1 },
  }));
  return unownedIfIdle(thread);
}

function withFirstStart(thread: Thread, data: EventData<'ActionStarted'>): Thread {
  const action = thread.actions.get(data.call_id);
  if (!action || action.start) return thread;
  const { fingerprint = '' } = action.call;
  const equalCallsBefore = thread.startedCalls.get(fingerprint, 0);
  const counted = { ...thread, startedCalls: thread.startedCalls.set(fingerprint, equalCallsBefore + 1) };
  return changeAction(counted, data.call_id, () => ({ start: { ...termsIn(data), equalCallsBefore } }));
}

function startAction(thread: Thread, { data, time }: ThreadlogEvent<'ActionStarted'>): Thread {
  const memberExecutionId = data.member_execution_id;
  const started = changeAction(withFirstStart(thread, data), data.call_id, ({ durable = NO_STEPS }) => ({
    ...(data.durable && { durable: { ...durable, hasWoken: false } }),
    handoff: data.handoff,
    attempts: data.attempt,
    startedAt: Date.parse(time),
    memberExecutionId,
    ...(data.hook_arguments !== undefined && { hookArguments: data.hook_arguments }),
    ...(thread.external && { laterArguments: data.arguments }),
  }));
  if (!memberExecutionId) return started;
  const parent = thread.runs.find((run) => run.executionId === data.execution_id);
  const { task } = (data.arguments ?? {}) as { task?: unknown };
  const member = newRun(
    {
      executionId: memberExecutionId,
      agent: data.action_name,
      input: typeof task === 'string' ? task : '',
      chain: [...(parent?.chain ?? []), data.action_name],
      parentCallId: data.call_id,
    },
    time,
  );
  return { ...started, runs: [...started.runs, member] };
}

function endAction(before: Thread, event: CallResult, result: ActionResult): Thread {
  const { call_id, late_attempt } = event.data;
  const action = before.actions.get(call_id);
  let thread = action && isAwaited(action) ? withWaitCounted(unownedIfStill(before), event, -1) : before;
  thread = changeAction(withPagesAnswer(thread, event.data), call_id, () => ({ result }));
  const member = thread.actions.get(call_id)?.memberExecutionId;
  if (member) thread = changeRun(thread, member, () => ({ hasEnded: true }));
  if (action) thread = withRepeatsCounted(thread, runOf(thread, action));
  // The engine that fell silent has answered after all, so this thread did not kill it.
  return late_attempt === undefined ? thread : { ...thread, takeovers: 0 };
}

function withRepeatsCounted(thread: Thread, run: Run): Thread {
  if (hasOpenCalls(run)) return thread;
  return repeatsInLastStep(thread, run).reduce(
    (counted, { callId, repeats }) => changeAction(counted, callId, () => ({ repeats })),
    thread,
  );
}
