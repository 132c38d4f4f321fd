// Which model calls gave no answer, by the event that tells of them.
import { clamp } from 'es-toolkit/math';
import type { EventData } from '@threadlog/events';
import { asCode } from './attributes';
import type { NamedModel, RunSpan } from './span';

/** Times are in milliseconds. */
export interface FailedCall extends NamedModel {
  start: number;
  end: number;
  type: string;
}

/** A run's span so far, and the time of the event. */
interface Moment {
  runStart: number;
  readyAt: number;
  now: number;
}

type WithFailures = Pick<EventData<'StepCompleted'>, 'failed_requests'>;
export type RunEnding = Pick<EventData<'ThreadStopped'>, 'reason' | 'cut_step' | 'estimated'> &
  WithFailures & { error?: string };

/** A member's failed call has the same `reason` whatever ended its run, so only the words tell. */
const MODEL_FAILED = 'The model failed:';

/** `abortedBy` is why the run ended. Each engine has its own clock, so the times are kept within the run's. */
export function failedCallsIn(
  { failed_requests = [] }: WithFailures,
  { runStart, now }: Moment,
  abortedBy = 'aborted',
): FailedCall[] {
  return failed_requests.map(({ provider, model, started_at, duration_ms, kind }) => {
    const start = clamp(Date.parse(started_at), runStart, now);
    const type = asCode(kind === 'aborted' ? abortedBy : kind);
    return { provider, model, start, end: Math.min(start + duration_ms, now), type };
  });
}

/** An event that lists no requests may still show that its run ended in one, which then stands for all its tries. */
export function failedCallsAtEnd(ending: RunEnding, moment: Moment, last: RunSpan['asked']): FailedCall[] {
  const { reason, error, cut_step, estimated, failed_requests } = ending;
  if (failed_requests) return failedCallsIn(ending, moment, reason);
  const hasFailed = error?.startsWith(MODEL_FAILED) && !last.gaveNoAnswer;
  if (!hasFailed && !cut_step) return [];
  const { provider, model } = estimated ?? last;
  return [
    {
      provider,
      model,
      start: moment.readyAt,
      end: moment.now,
      type: hasFailed ? 'model_error' : asCode(reason),
    },
  ];
}
