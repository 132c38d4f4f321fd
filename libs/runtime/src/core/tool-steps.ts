// The steps and sleeps of a durable tool, as the log has them.
import { sortBy } from 'es-toolkit/array';
import { Map } from 'immutable';
import type { Draft, ThreadlogEvent, ToolStepEvent } from '@threadlog/events';
import { changeAction, unownedIfIdle, withWaitCounted } from './change-thread';
import { callFields } from './drafts';
import type { Action, DurableCall, Thread } from './state';

export const NO_STEPS: DurableCall = { steps: Map(), valueBytes: 0, ranMs: 0 };

const MOST_LISTED = 30;

export const sleepName = (count: number) => `sleep#${count}`;
export const isSleepName = (name: string) => name.startsWith('sleep#');

export function noteToolStep(before: Thread, event: ThreadlogEvent<ToolStepEvent>): Thread {
  const { call_id: callId, step } = event.data;
  const action = before.actions.get(callId);
  if (!action?.durable || ('late' in event.data && event.data.late)) return before;
  const durable = withToolStep(action.durable, event);
  // A tool that gets on is not what kills its engines.
  const thread = event.type === 'ToolStepCompleted' ? { ...before, takeovers: 0 } : before;
  const wakes = action.wait?.kind === 'sleep' && action.wait.step === step;
  if (!wakes) return changeAction(thread, callId, () => ({ durable }));
  return changeAction(withWaitCounted(thread, event, -1), callId, () => ({
    wait: undefined,
    durable: { ...durable, hasWoken: true },
  }));
}

export function noteSleep(thread: Thread, event: ThreadlogEvent<'ActionSleeping'>): Thread {
  const { call_id, step, until, ran_ms: ranMs } = event.data;
  const asleep = changeAction(withWaitCounted(thread, event, 1), call_id, ({ durable = NO_STEPS }) => ({
    wait: { kind: 'sleep', step, expiresAt: Date.parse(until) },
    durable: { ...durable, ranMs },
  }));
  return unownedIfIdle(asleep);
}

function withToolStep(call: DurableCall, event: ThreadlogEvent<ToolStepEvent>): DurableCall {
  const { step: name } = event.data;
  const startedAt = Date.parse(event.time);
  if (event.type === 'ToolStepStarted') {
    const { attempt: attempts, sleeps_until: until } = event.data;
    const sleepsUntil = until === undefined ? undefined : Date.parse(until);
    return { ...call, steps: call.steps.set(name, { attempts, startedAt, sleepsUntil }) };
  }
  const value = event.type === 'ToolStepCompleted' ? event.data.value_json : undefined;
  return {
    ...call,
    steps: call.steps.set(name, { ...call.steps.get(name, { attempts: 1, startedAt }), end: event }),
    valueBytes: call.valueBytes + Buffer.byteLength(value ?? ''),
  };
}

export function sleepEnded(turnid: string, action: Action, step: string, now: number): Draft {
  const { startedAt = now } = action.durable?.steps.get(step) ?? {};
  const data = { ...callFields(action), step, duration_ms: Math.max(0, now - startedAt) };
  return { type: 'ToolStepCompleted', turnid, data };
}

/** Each with its name. Those without an end come last. */
export const stepsByEnd = ({ steps }: DurableCall) =>
  sortBy([...steps], [([, { end }]) => end?.version ?? Infinity]);

/** What the model is told after a call's error. Without it, the model would take the call for one that did nothing. */
export function noteOfSteps({ durable }: Action): string {
  const steps = stepsByEnd(durable ?? NO_STEPS).filter(([name]) => !isSleepName(name));
  if (steps.length === 0) return '';
  const listed = steps.slice(-MOST_LISTED).map(([name, { end }]) => {
    if (end?.type === 'ToolStepCompleted') return `${JSON.stringify(name)} finished`;
    return `${JSON.stringify(name)} ${end?.data.reason === 'error' ? 'failed' : 'may or may not have taken effect'}`;
  });
  const earlier = steps.length - listed.length;
  return `\n[Its steps: ${earlier > 0 ? `${earlier} earlier ones, and then ` : ''}${listed.join(', ')}]`;
}
