import { deriveId, uniqueCallId } from '@threadlog/events';
import type { Draft, RequestedCall } from '@threadlog/events';
import { runFailed } from './drafts';
import type { RunFailure } from './drafts';
import { isOwnedBy, stepKey } from './plan';
import { openRuns } from './state';
import type { Conversation, Run, Step } from './state';

/** A call as the provider gave it: its id may be empty, or one that was used before. */
export type ProviderCall = Omit<RequestedCall, 'call_id' | 'provider_call_id'> & { id: string };

export type ModelReply = Omit<Step, 'step_id' | 'execution_id' | 'agent' | 'iteration' | 'calls'> & {
  calls: ProviderCall[];
};

export type StepOutcome = { reply: ModelReply } | { failure: RunFailure };

export function stepIdOf(run: Run): string {
  return deriveId(run.executionId, 'step', run.steps.length + 1);
}

/** The event for the outcome of `run`'s next step, unless the thread has moved on without it. */
export function settleStep(
  conversation: Conversation,
  run: Run,
  outcome: StepOutcome,
  { engineId, now }: { engineId: string; now: number },
): Draft | undefined {
  const { thread } = conversation;
  if (!thread || !isOwnedBy(conversation, engineId)) return undefined;
  if (!openRuns(thread).some((open) => stepKey(open) === stepKey(run))) return undefined;
  if ('failure' in outcome) return runFailed(thread, run, outcome.failure, now);

  const step_id = stepIdOf(run);
  const inThisStep = new Set<string>();
  const isTaken = (id: string) => inThisStep.has(id) || conversation.callIds.has(id);
  const calls = outcome.reply.calls.map(({ id, ...call }, index) => {
    const ids = uniqueCallId(id, isTaken, `${step_id} ${index}`);
    inThisStep.add(ids.call_id);
    return { ...ids, ...call };
  });
  const place = { step_id, execution_id: run.executionId, agent: run.agent, iteration: run.steps.length + 1 };
  return { type: 'StepCompleted', turnid: thread.turnId, data: { ...place, ...outcome.reply, calls } };
}
