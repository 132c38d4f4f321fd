import { cutOf } from '@threadlog/turn';
import { actionsOf } from '../core/state';
import type { Run, Thread } from '../core/state';
import type { ModelReply } from '../core/steps';
import type { ModelAnswer } from '../models/model';
import { checkOutput } from '../models/structured-output';
import type { ArgumentSchema } from '../tools/argument-schema';

/** Its bills are in the step's. */
export type Answer = Omit<ModelAnswer, 'bills'>;

export interface Verdict {
  answer: Answer;
  /** Set if asking again may give a better one. `correction` is what the model must be told for that. */
  retry?: { correction?: string };
}

export const asItCame = (answer: Answer): Verdict => ({
  answer,
  retry: answer.noAnswer?.mayPass ? answer.noAnswer : undefined,
});

/** Whether a reply can stand as this run's next step. */
export async function judgeAnswer(
  answer: Answer,
  schema: ArgumentSchema | undefined,
  thread: Thread,
  run: Run,
): Promise<Verdict> {
  if (answer.noAnswer || answer.calls.length > 0) return asItCame(answer);
  // A model that has done its work with tools may rightly have nothing to add.
  if (answer.text.trim() === '' && !hasDoneSomething(thread, run, answer))
    return asItCame({ ...answer, noAnswer: { cause: 'it gave an empty answer.', mayPass: true } });
  if (!schema) return { answer };
  const output = await checkOutput(answer.text, schema);
  // An answer that was cut off would only be cut off again.
  const isMendable = output.output_error !== undefined && !cutOf(answer.finish_reason);
  const correction = `[${output.output_error} Give your final answer again, as JSON only. Do not repeat any tool call.]`;
  return { answer: { ...answer, ...output }, retry: isMendable ? { correction } : undefined };
}

function hasDoneSomething(thread: Thread, run: Run, { provider_calls }: Pick<ModelReply, 'provider_calls'>) {
  const results = run.steps.flatMap((step) => actionsOf(thread, step)).map(({ result }) => result);
  return provider_calls !== undefined || results.some((result) => result && 'output' in result);
}
