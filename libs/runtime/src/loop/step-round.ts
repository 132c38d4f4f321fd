import type { EventData } from '@threadlog/events';
import type { Agent } from '../agents/agents';
import type { PricedModel } from '../agents/priced-model';
import type { Run } from '../core/state';
import { ModelError } from '../models/model-error';
import { pauseAfter } from './backoff';
import { controllerWithin, withDeadline } from './deadline';
import type { Settled } from './deadline';
import { ModelRetries } from './model-retries';
import type { Ports } from './ports';
import type { StepBill } from './step-bill';
import type { StepWaits } from './step-waits';

/** A step's own pauses, beside its models'. They keep one that fails alone from being tried without end. */
const PAUSE_MS = { first: 1000, longest: 20_000 };
/** An answer that breaks off is paid for each time. */
const PAUSE_AFTER_COST_MS = { first: 1000, longest: 120_000 };

interface Round<Answer> extends Pick<Ports, 'clock' | 'ids'> {
  waits: StepWaits;
  conversationId: string;
  run: Run;
  agent: Agent;
  models: PricedModel[];
  bill: StepBill;
  controller: AbortController;
  ask: (priced: PricedModel, retries: ModelRetries, signal: AbortSignal) => Promise<Answer>;
  warn: (message: string) => void;
}

interface Troubled {
  index: number;
  priced: PricedModel;
  failedTries: number;
  cause: string;
  waitMs: number;
}

export type Wait = Pick<
  EventData<'StepWaiting'>,
  'provider' | 'model' | 'error' | 'models' | 'retry_at' | 'gives_up_at'
>;

/**
 * Asks an agent's models in turn until one answers. If none does and some may soon, the step is to wait for those.
 * `mayPass` marks a reply without an answer, where another model may give one.
 */
export async function askInTurn<Answer extends { mayPass?: boolean }>(
  round: Round<Answer>,
): Promise<Settled<Answer> | { wait: Wait }> {
  const { clock, ids, waits, conversationId, run, agent, ask, warn } = round;
  const retryMs = agent.modelRetryMs ?? agent.modelTimeoutMs;
  const msLeft = run.wait ? run.wait.givesUpAt - clock.now() : retryMs;
  const candidates = candidatesOf(round.models, run);
  const troubled: Troubled[] = [];
  let ending: Settled<Answer> = { cutShort: 'aborted' };

  for (const [place, { index, priced, failedBefore }] of candidates.entries()) {
    const backoff = waits.backoffOf(priced);
    // The last try is made whatever is known, so that no step fails for an outage that has ended.
    if (!waits.admits(conversationId, run, backoff) && msLeft > 0) {
      const held = { cause: backoff.cause, waitMs: backoff.msUntilNextTry };
      troubled.push({ index, priced, failedTries: failedBefore ?? 0, ...held });
      continue;
    }
    const next = candidates[place + 1]?.priced;
    const retries = new ModelRetries({ clock, ids, agent, backoff, conversationId, failedBefore, msLeft });
    // A timeout must not abort the step while another model is left.
    const controller =
      next || troubled.length > 0 ? controllerWithin(round.controller.signal) : round.controller;
    const asking = ask(priced, retries, controller.signal);
    ending = await withDeadline(asking, { clock, controller, timeoutMs: agent.modelTimeoutMs });
    if ('cutShort' in ending && ending.cutShort === 'aborted') return ending;
    if ('value' in ending && !ending.value.mayPass) return ending;
    if ('error' in ending && retries.mayWaitAfter(ending.error)) {
      const { message: cause, retryAfterMs: waitMs = 0 } = ending.error;
      troubled.push({ index, priced, failedTries: retries.failed, cause, waitMs });
    }
    if ('error' in ending && !callsForFallback(ending.error)) {
      // A fallback's refusal is no reason to give up on a model that will be back.
      if (!(ending.error instanceof ModelError)) return ending;
      break;
    }
    if (next) warn(`The model "${priced.model.name}" gave no answer, so "${next.model.name}" is asked.`);
  }

  const [first] = troubled;
  if (!first) return ending;
  waits.remember(
    run,
    troubled.map(({ priced }) => priced),
  );
  const now = clock.now();
  const givesUpAt = run.wait?.givesUpAt ?? now + retryMs;
  const pauses = round.bill.estimated ? PAUSE_AFTER_COST_MS : PAUSE_MS;
  const ownPauseMs = pauseAfter((run.wait?.count ?? 0) + 1, pauses, round);
  const pauseMs = Math.max(ownPauseMs, Math.min(...troubled.map(({ waitMs }) => waitMs)));
  const wait = {
    provider: first.priced.model.provider,
    model: first.priced.model.name,
    error: first.cause,
    models: troubled.map(({ index, failedTries }) => ({ index, failed_tries: failedTries })),
    retry_at: new Date(Math.min(now + pauseMs, givesUpAt)).toISOString(),
    gives_up_at: new Date(givesUpAt).toISOString(),
  };
  return { wait };
}

/** After a wait, those that it was for. The others have had their say. */
function candidatesOf(models: PricedModel[], { wait }: Run) {
  const all = models.map((priced, index) => {
    const failedBefore = wait?.models.find((awaited) => awaited.index === index)?.failed_tries;
    return { index, priced, failedBefore };
  });
  const awaited = all.filter(({ failedBefore }) => failedBefore !== undefined);
  return awaited.length > 0 ? awaited : all;
}

/** Any other refusal shows a mistake, which a fallback would hide. */
const callsForFallback = (error: unknown) =>
  error instanceof ModelError && ['passing', 'garbled', 'exhausted'].includes(error.kind);
