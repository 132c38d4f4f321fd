import type { Shape } from '@threadlog/api';
import { formatDuration, formatTime } from '../ui/format';
import { StepStatusLabel } from './status';

type Step = Shape<'ToolStep'>;

/** The steps and sleeps of a durable tool. */
export function ToolSteps({ steps }: { steps: Step[] }) {
  return (
    <ol className="tool-steps" aria-label="Steps">
      {steps.map((step) => (
        <li key={step.name}>
          <bdi className="mono clip" title={step.name}>
            {step.name}
          </bdi>
          <StepStatusLabel step={step} />
          <span className="figure">{timingOf(step)}</span>
          {step.error && <p className="fine verbatim">{step.error}</p>}
        </li>
      ))}
    </ol>
  );
}

function timingOf({ status, attempts, started_at, ended_at, sleeps_until }: Step): string {
  if (status === 'sleeping' && sleeps_until) return `until ${formatTime(sleeps_until)}`;
  // Nobody saw the end of an unknown step: its `ended_at` is when that was noticed.
  const hasLength = ended_at !== null && status !== 'unknown';
  const took = hasLength && formatDuration(Math.max(0, Date.parse(ended_at) - Date.parse(started_at)));
  return [attempts > 1 && `${attempts} attempts`, formatTime(started_at), took].filter(Boolean).join(' · ');
}
