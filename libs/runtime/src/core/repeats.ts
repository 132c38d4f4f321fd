// A model may ask for the same call step after step, and each time the tool has its effect again.
import { countBy } from 'es-toolkit/array';
import type { RunFailure } from './drafts';
import { actionsOf } from './state';
import type { Action, ActionResult, Run, Thread } from './state';

const TOLD_AT = 3;
const FAILS_AT = 6;
/** A loop may go round several steps. This finds one of up to four. */
const STEPS_LOOKED_AT = FAILS_AT * 4;

/**
 * For the calls of a run's last step, which have all ended: how often each has had its result. The count goes back
 * over the steps that have the call, and over those that have nothing but other repeated calls.
 */
export function repeatsInLastStep(thread: Thread, { steps }: Run): { callId: string; repeats: number }[] {
  const recent = steps.slice(-STEPS_LOOKED_AT);
  if (recent.length < 2) return [];
  const uses = countBy(
    recent.flatMap(({ calls }) => calls),
    ({ fingerprint = '' }) => fingerprint,
  );
  const isRepeated = ({ fingerprint }: Action['call']) => Boolean(fingerprint && uses[fingerprint] !== 1);
  const suspects = recent.at(-1)?.calls.filter((call) => !call.polled && isRepeated(call)) ?? [];
  if (suspects.length === 0) return [];

  const newestFirst = recent.toReversed().map((step) => ({
    results: new Map(actionsOf(thread, step).map(({ call, result }) => [call.fingerprint, result])),
    hasNewCall: !step.calls.every(isRepeated),
  }));
  return actionsOf(thread, { calls: suspects }).flatMap(({ call, result }) => {
    let repeats = 1;
    for (const { results, hasNewCall } of newestFirst.slice(1)) {
      const earlier = results.get(call.fingerprint);
      if (earlier ? identityOf(earlier) !== identityOf(result) : hasNewCall) break;
      if (earlier) repeats++;
    }
    return repeats > 1 ? { callId: call.call_id, repeats } : [];
  });
}

function identityOf(result: ActionResult | undefined): string | undefined {
  if (!result || 'error' in result) return result?.error;
  const { ref, output, files = [] } = result;
  return (ref?.sha256 ?? output) + files.map((file) => file.ref.sha256).join();
}

/** What the model is told after the result. */
export function noteOfRepeats({ repeats = 0 }: Action): string {
  if (repeats < TOLD_AT) return '';
  return (
    `\n[You have made this same call ${repeats} times, with the same result each time. Do not make it again: ` +
    `do something else, or answer with what you have. At ${FAILS_AT} times the run fails.]`
  );
}

export function stuckInLoop(thread: Thread, run: Run): RunFailure | undefined {
  const last = run.steps.at(-1);
  const stuck = last && actionsOf(thread, last).find(({ repeats = 0 }) => repeats >= FAILS_AT);
  if (!stuck) return undefined;
  const error =
    `The agent "${run.agent}" made the same call to "${stuck.call.action_name}" ${FAILS_AT} times, with the same ` +
    'result each time. If the tool is meant to be called so, give it `polled: true`.';
  return { reason: 'repeated_call', error };
}
