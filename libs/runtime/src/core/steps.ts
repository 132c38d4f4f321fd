import { LIMITS, uniqueCallId } from '@threadlog/events';
import type { Draft, EventData, RequestedCall } from '@threadlog/events';
import { billedTo, placeOfStep, runFailed } from './drafts';
import type { Reported, RunFailure } from './drafts';
import { isOwnedBy, stepKey } from './plan';
import type { Situation } from './plan';
import { maxParallelOf } from './rules';
import type { Rules } from './rules';
import { openRuns, stepsOfAgent } from './state';
import type { Conversation, Run, Step } from './state';

/** A call as the provider gave it: its id may be empty, or one that was used before. */
export type ProviderCall = Omit<RequestedCall, 'call_id' | 'provider_call_id'> & { id: string };

export type ModelReply = Omit<Step, 'step_id' | 'execution_id' | 'agent' | 'iteration' | 'calls'> & {
  calls: ProviderCall[];
};

export type StepOutcome =
  | { reply: ModelReply }
  /** The step itself is still due after this. */
  | { compaction: Omit<EventData<'ContextCompacted'>, 'execution_id' | 'agent'> }
  | { wait: Omit<EventData<'StepWaiting'>, keyof ReturnType<typeof placeOfStep>> }
  | { failure: RunFailure; reported?: Reported };

/** The event for the outcome of `run`'s next step, unless the thread has moved on without it. */
export function settleStep(
  conversation: Conversation,
  run: Run,
  outcome: StepOutcome,
  { engineId, now, rules }: Pick<Situation, 'engineId' | 'now' | 'rules'>,
): Draft | undefined {
  const { thread } = conversation;
  if (!thread || !isOwnedBy(conversation, engineId)) return undefined;
  if (
    !openRuns(thread).some((open) => open.executionId === run.executionId && stepKey(open) === stepKey(run))
  )
    return undefined;
  const fail = (failure: RunFailure, reported?: Reported) =>
    runFailed(thread, run, { ...failure, billed: billedTo(run, reported) }, now);
  if ('failure' in outcome) return fail(outcome.failure, outcome.reported);
  if ('compaction' in outcome) {
    const data = { execution_id: run.executionId, agent: run.agent, ...outcome.compaction };
    return { type: 'ContextCompacted', turnid: thread.turnId, data };
  }
  const place = placeOfStep(run);
  if ('wait' in outcome)
    return { type: 'StepWaiting', turnid: thread.turnId, data: { ...place, ...outcome.wait } };
  const excess = tooManyCalls(run, outcome.reply.calls.length, rules);
  const { estimated, failed_requests } = outcome.reply;
  if (excess) return fail({ ...excess, estimated, failed_requests }, outcome.reply);

  const inThisStep = new Set<string>();
  const isTaken = (id: string) => inThisStep.has(id) || conversation.callIds.has(id);
  const calls = outcome.reply.calls.map(({ id, ...call }, index) => {
    const ids = uniqueCallId(id, isTaken, `${place.step_id} ${index}`);
    inThisStep.add(ids.call_id);
    return { ...ids, ...call };
  });
  // Readers need it to tell a call that is about to start from one that waits for a paused member's place.
  const maxParallel = maxParallelOf(run.agent, rules);
  const limit = calls.length > maxParallel && { max_parallel: maxParallel };
  return {
    type: 'StepCompleted',
    turnid: thread.turnId,
    data: { ...place, ...outcome.reply, calls, ...limit, release: rules.release },
  };
}

/** A step runs whole or not at all, since its calls may depend on each other. */
function tooManyCalls(run: Run, asked: number, rules: Rules): RunFailure | undefined {
  const { agent } = run;
  const refused = (limit: string) =>
    `The agent "${agent}" asked for ${asked} calls in one step, ${limit}. None of them was run.`;
  if (asked > LIMITS.callsPerStep) {
    return { reason: 'too_many_calls', error: refused(`over the limit of ${LIMITS.callsPerStep}`) };
  }
  const { maxToolCalls = Infinity } = rules.agents.get(agent) ?? {};
  const total = stepsOfAgent(run).reduce((sum, step) => sum + step.calls.length, asked);
  if (total <= maxToolCalls) return undefined;
  return {
    reason: 'max_tool_calls',
    error: refused(`which takes its run past maxToolCalls (${maxToolCalls})`),
  };
}
