import { cutOf } from '@threadlog/turn';
import type { Decided } from '../agents/hooks';
import { actionsOf, stepsOfAgent } from '../core/state';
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

export interface Judging {
  thread: Thread;
  run: Run;
  output?: ArgumentSchema;
  onReply?: (reply: { text: string; isFinal: boolean }) => Promise<Decided<'onReply'> | undefined>;
}

/** Whether a reply can stand as this run's next step. */
export async function judgeAnswer(
  given: Answer,
  { thread, run, output, onReply }: Judging,
): Promise<Verdict> {
  if (given.noAnswer) return asItCame(onReply ? withText(given, '') : given);
  const isFinal = given.calls.length === 0;
  const isBlank = given.text.trim() === '';
  // A model that has done its work with tools may rightly have nothing to add.
  if (isFinal && isBlank && !hasDoneSomething(thread, run, given))
    return asItCame({ ...given, noAnswer: { cause: 'it gave an empty answer.', mayPass: true } });
  const decided = isBlank ? undefined : await onReply?.({ text: given.text, isFinal });
  const verdict = decided ? afterHook(given, decided) : { answer: given };
  return output && isFinal && !verdict.answer.noAnswer ? byOutput(verdict.answer, output) : verdict;
}

function afterHook(answer: Answer, decided: Decided<'onReply'>): Verdict {
  const withheld = (on_reply: string, cause: string) => ({
    ...withText({ ...answer, calls: [] }, ''),
    on_reply,
    noAnswer: { cause, mayPass: false },
  });
  if ('failure' in decided) return { answer: withheld('failed', `${decided.failure}.`) };
  const { text = answer.text, retry } = decided;
  if (retry !== undefined) {
    const correction = `[Your reply was not sent, and no call in it was made: ${retry}\nReply again.]`;
    return { answer: withheld('refused', `onReply refused it: ${retry}`), retry: { correction } };
  }
  const isChanged = text !== answer.text;
  return {
    answer: { ...(isChanged ? withText(answer, text) : answer), on_reply: isChanged ? 'changed' : 'passed' },
  };
}

/** The reasoning is likely to have the old text too. Only calls need it, since providers check it with their results. */
function withText(answer: Answer, text: string): Answer {
  const unreasoned = answer.calls.length === 0 && { reasoning: [], provider_metadata: undefined };
  return { ...answer, text, order: undefined, ...unreasoned };
}

async function byOutput(answer: Answer, schema: ArgumentSchema): Promise<Verdict> {
  const output = await checkOutput(answer.text, schema);
  // An answer that was cut off would only be cut off again.
  const isMendable = output.output_error !== undefined && !cutOf(answer.finish_reason);
  const correction = `[${output.output_error} Give your final answer again, as JSON only. Do not repeat any tool call.]`;
  return { answer: { ...answer, ...output }, retry: isMendable ? { correction } : undefined };
}

function hasDoneSomething(thread: Thread, run: Run, { provider_calls }: Pick<ModelReply, 'provider_calls'>) {
  const results = stepsOfAgent(run)
    .flatMap((step) => actionsOf(thread, step))
    .map(({ result }) => result);
  return provider_calls !== undefined || results.some((result) => result && 'output' in result);
}
