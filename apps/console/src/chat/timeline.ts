import { remove } from 'es-toolkit/array';
import type { CallState, ModelStep, TurnState } from '@threadlog/api/client';

/** A remark or a steer, and what was done after it until the next. The first passage of a turn has neither. */
export interface Passage {
  steer?: NonNullable<TurnState['steers']>[number];
  said?: ModelStep & { remark: string };
  calls: CallState[];
  runs: TurnState['steps'];
}

const stepKey = ({ execution_id, iteration }: Pick<ModelStep, 'execution_id' | 'iteration'>) =>
  `${execution_id} ${iteration}`;

/** A turn's remarks, steers and calls, members' too, in the order in which they happened. */
export function passagesOf({ state, model_steps, executions, steps, steers = [] }: TurnState): Passage[] {
  const first: Passage = { calls: [], runs: [] };
  const passages = [first];
  const byStep = new Map<string, Passage | undefined>();
  // A steer counts the steps of the turn's own run, which takes the first.
  const ownRunId = model_steps[0]?.execution_id;
  const unplaced = [...steers];
  const placeSteersUpTo = (iteration: number) => {
    for (const steer of remove(unplaced, (one) => one.iteration <= iteration))
      passages.push({ steer, calls: [], runs: [] });
  };
  for (const step of model_steps) {
    const { remark } = step;
    if (step.execution_id === ownRunId) placeSteersUpTo(step.iteration);
    if (remark?.trim()) passages.push({ said: { ...step, remark }, calls: [], runs: [] });
    byStep.set(stepKey(step), passages.at(-1));
  }
  placeSteersUpTo(Infinity);
  const byCall = new Map<string | null, Passage>();
  let current = first;
  for (const call of executions) {
    // An outside loop may record a call that no step asked for.
    current = byStep.get(stepKey(call)) ?? current;
    // A member's call stays open while a call of its own waits, yet nothing runs.
    current.calls.push(
      state === 'paused' && call.status === 'running' ? { ...call, status: 'waiting' } : call,
    );
    byCall.set(call.call_id, current);
  }
  for (const run of steps) (byCall.get(run.call_id) ?? first).runs.push(run);
  return passages;
}
