import { OrderedMap } from 'immutable';
import type { ThreadlogEvent, ToolStepEvent } from '@threadlog/events';

/** A step or a sleep of a durable tool. Its value is the tool's own business, so no view has it. */
export interface FollowedToolStep {
  name: string;
  /** `unknown`: a crash cut it, or its call ended first. */
  status: 'running' | 'sleeping' | 'succeeded' | 'failed' | 'unknown' | 'cancelled';
  attempts: number;
  startedAt: string;
  endedAt?: string;
  sleepsUntil?: string;
  error?: string;
  publicError?: string;
}

/** By name, in the order of their first start. */
export type ToolSteps = OrderedMap<string, FollowedToolStep>;

/** A late end is the truth about a step that was taken for unknown, and changes no other. */
export function withToolStep(
  steps: ToolSteps = OrderedMap(),
  { type, data, time }: ThreadlogEvent<ToolStepEvent>,
): ToolSteps {
  const { step: name } = data;
  const known = steps.get(name, {
    name,
    status: 'running',
    attempts: 1,
    startedAt: time,
  } as FollowedToolStep);
  if (type === 'ToolStepStarted') {
    const { attempt: attempts, sleeps_until: sleepsUntil } = data;
    return steps.set(name, { ...known, attempts, sleepsUntil, status: sleepsUntil ? 'sleeping' : 'running' });
  }
  if (known.status === 'succeeded' || known.status === 'failed') return steps;
  const ended = { ...known, endedAt: time };
  if (type === 'ToolStepCompleted')
    return steps.set(name, { ...ended, status: 'succeeded', error: undefined });
  const status = data.reason === 'outcome_unknown' ? 'unknown' : 'failed';
  return steps.set(name, { ...ended, status, error: data.error, publicError: data.public_error });
}

const ONCE_CALL_HAS_ENDED: Partial<Record<FollowedToolStep['status'], FollowedToolStep['status']>> = {
  running: 'unknown',
  sleeping: 'cancelled',
};

export function listOfToolSteps(steps: ToolSteps, hasCallEnded: boolean): FollowedToolStep[] {
  return [...steps.values()].map((step) => ({
    ...step,
    status: (hasCallEnded && ONCE_CALL_HAS_ENDED[step.status]) || step.status,
  }));
}
