import { sleep } from '@threadlog/log';
import type { Agent } from '../agents/agents';
import { ModelError, StallError } from '../models/model-error';
import { pauseAfter } from './backoff';
import type { Backoff, Outcomes } from './backoff';
import type { Ports } from './ports';

const PAUSE_MS = { first: 500, longest: 4000 };
/** A thread keeps its slot through these. They spare a single blip the log and the fallback. */
const QUICK = { retries: 2, longestPauseMs: 2000 };
const RETRIES_OF_BAD_ANSWERS = 4;
/** A timer may ring a moment early, when the back-off is not yet over. */
const TIMER_SLACK_MS = 5;

interface RetriesInput extends Pick<Ports, 'clock' | 'ids'> {
  agent: Pick<Agent, 'maxRetries'>;
  backoff: Backoff;
  conversationId: string;
  /** Undefined if the step has not waited for this model. */
  failedBefore?: number;
  /** For how much longer the step may wait. */
  msLeft: number;
}

const isTrouble = (error: unknown): error is ModelError =>
  error instanceof ModelError && error.kind === 'passing';

/** Counts one model's failed tries at a step, and says what may follow each. */
export class ModelRetries {
  failed: number;
  private troubles = 0;
  private badAnswers = 0;

  constructor(private readonly input: RetriesInput) {
    this.failed = input.failedBefore ?? 0;
  }

  /** Whether the step may wait for this model after `error`. A wait that would be in vain is not begun. */
  mayWaitAfter(error: unknown): error is ModelError {
    return isTrouble(error) && this.hasTriesLeft && (error.retryAfterMs ?? 0) < this.input.msLeft;
  }

  /** Counts an answer that is of no use, and says whether to ask again. */
  mayAskAgain(): boolean {
    this.failed++;
    this.badAnswers++;
    return this.hasTriesLeft && this.badAnswers <= (this.input.agent.maxRetries ?? RETRIES_OF_BAD_ANSWERS);
  }

  pause(signal: AbortSignal, leastMs = 0): Promise<void> {
    const usualMs = pauseAfter(this.troubles + this.badAnswers, PAUSE_MS, this.input);
    return sleep(this.input.clock, Math.max(usualMs, leastMs), signal);
  }

  /** Makes one request, and makes it again at once while that is likely to help. */
  async request<T>(send: (onBegun: Outcomes['began']) => Promise<T>, signal: AbortSignal): Promise<T> {
    const { backoff, conversationId, msLeft } = this.input;
    for (;;) {
      const outcomes = backoff.watch(conversationId);
      try {
        const answer = await send(outcomes.began);
        outcomes.answered();
        return answer;
      } catch (error) {
        if (signal.aborted || !(error instanceof ModelError)) throw error;
        if (error.kind !== 'passing') {
          // A refusal shows that the provider is there.
          outcomes.answered();
          if (error.kind === 'garbled' && this.mayAskAgain()) continue;
          throw error;
        }
        const { message, retryAfterMs = 0 } = error;
        // A wait of hours for one request, as for a daily quota, need not be so for a smaller one.
        outcomes.failed(message, retryAfterMs < msLeft ? retryAfterMs : undefined);
        this.failed++;
        this.troubles++;
        if (!this.isWorthQuickRetry(error)) throw error;
        await this.pause(signal, backoff.msUntilNextTry + TIMER_SLACK_MS);
        if (!backoff.admit()) throw error;
      }
    }
  }

  private get hasTriesLeft(): boolean {
    return this.failed <= (this.input.agent.maxRetries ?? Infinity);
  }

  private isWorthQuickRetry(error: ModelError): boolean {
    const { backoff, failedBefore } = this.input;
    const pauseMs = error.retryAfterMs ?? (backoff.isInOutage ? Infinity : 0);
    const isBlip =
      failedBefore === undefined && this.troubles <= QUICK.retries && !(error instanceof StallError);
    return isBlip && this.hasTriesLeft && Math.max(pauseMs, backoff.msUntilNextTry) <= QUICK.longestPauseMs;
  }
}
