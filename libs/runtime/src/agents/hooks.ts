import { z } from 'zod';
import { describeIssues, LIMITS } from '@threadlog/events';
import { traceOf, within } from '@threadlog/log';
import type { Clock } from '@threadlog/log';
import type { Hooks, ThreadContext } from '@threadlog/sdk';
import { isObject } from '@threadlog/turn';

const text = z
  .string()
  .refine((given) => Buffer.byteLength(given) <= LIMITS.messageBytes, 'it is over 1 MiB');
const why = z.string().transform((given) => given.slice(0, LIMITS.reasonCharacters).toWellFormed());

/** Strict, since a misspelt `deny` must not let a call pass. */
const VERDICTS = {
  onMessage: z.strictObject({ content: text, block: text }).partial(),
  onCall: z
    .strictObject({ arguments: z.custom<object>(isObject, 'expected an object'), deny: why })
    .partial(),
  onResult: z.strictObject({ output: z.unknown() }).partial(),
  onReply: z.strictObject({ text: z.string(), retry: why }).partial(),
};

type Name = keyof Hooks;
type InputOf<Hook extends Name> = Parameters<NonNullable<Hooks[Hook]>>[0];

export interface HookFailure {
  /** It quotes nothing that the hook said, which may hold the very text that it was to keep out. */
  failure: string;
  thrown?: unknown;
}

export type Decided<Hook extends Name> = z.output<(typeof VERDICTS)[Hook]> | HookFailure;

/** It never throws. Undefined if the agent has no such hook. */
export async function runHook<Hook extends Name>(
  { hooks, hookTimeoutMs }: { hooks: Hooks; hookTimeoutMs: number },
  name: Hook,
  input: InputOf<Hook>,
  { context, clock }: { context: ThreadContext; clock: Clock },
): Promise<Decided<Hook> | undefined> {
  const hook = hooks[name] as ((input: InputOf<Hook>, context: ThreadContext) => unknown) | undefined;
  if (!hook) return undefined;
  const call = async () => ({ returned: await hook(structuredClone(input), context) });
  try {
    const ended = await within(clock, hookTimeoutMs, call());
    if (!ended) return { failure: `${name} gave no verdict within hookTimeoutMs (${hookTimeoutMs} ms)` };
    const { data, error } = VERDICTS[name].safeParse(ended.returned ?? {});
    if (data) return data as Decided<Hook>;
    return { failure: `${name} returned no verdict (${describeIssues(error.issues, 'its value')})` };
  } catch (thrown) {
    return { failure: `${name} threw ${traceOf(thrown)}`, thrown };
  }
}
