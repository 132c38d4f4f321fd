import { OrderedMap } from 'immutable';
import { firstBytes } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { listOfToolSteps, withToolStep } from '@threadlog/turn';
import type { FollowedToolStep, ToolSteps } from '@threadlog/turn';

export type StepEnd = ThreadlogEvent<'ToolStepCompleted' | 'ToolStepFailed'>;

/** A call's steps are read and shown all together, and may be a thousand. The log has each error whole. */
const ERROR_BYTES = 1024;

/** A call's steps as its row has them. */
export function storedSteps(steps: ToolSteps | undefined, hasCallEnded: boolean): FollowedToolStep[] | null {
  if (!steps) return null;
  return listOfToolSteps(steps, hasCallEnded).map((step) => ({
    ...step,
    error: step.error && firstBytes(step.error, ERROR_BYTES),
  }));
}

/** For the row of a call whose turn has ended, which is all that is left of its steps. */
export function withLateEnd(stored: readonly FollowedToolStep[], end: StepEnd): FollowedToolStep[] | null {
  const steps: ToolSteps = OrderedMap(stored.map((step) => [step.name, step]));
  return storedSteps(withToolStep(steps, end), true);
}
