import { formatNumber } from '../ui/format';
import type { Mission } from './mission-api';

/** The gateway counts no further. */
const MOST_COUNTED = 100;

const RUN_STATES = {
  queued: 'Queued',
  running: 'Running',
  paused: 'Waiting',
  completed: 'Completed',
  failed: 'Failed',
  stopped: 'Stopped',
};

export function standingOf({ status, failed_runs, last_error }: Mission): { label: string; tone: string } {
  if (status === 'completed') return { label: 'Ended', tone: 'quiet' };
  if (status === 'paused') return { label: 'Paused', tone: 'warn' };
  if (failed_runs) return { label: 'Failing', tone: 'bad' };
  return last_error ? { label: 'Skipping runs', tone: 'warn' } : { label: 'Active', tone: 'good' };
}

export const outcomeOf = ({ last_run }: Mission) => last_run && RUN_STATES[last_run.state];

export function failuresOf({ failed_runs, last_run }: Mission): string | undefined {
  if (!failed_runs) return undefined;
  const count = `${formatNumber(failed_runs)}${failed_runs < MOST_COUNTED ? '' : ' or more'}`;
  const runs = failed_runs === 1 ? 'The last run' : `The last ${count} runs`;
  return last_run?.error ? `${runs} failed: ${last_run.error}` : `${runs} failed.`;
}
