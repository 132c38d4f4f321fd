import type { EventData } from '@threadlog/events';
import type { Clock } from '@threadlog/log';
import type { Model } from '../models/model';
import { ModelError, StallError } from '../models/model-error';

type FailedRequests = EventData<'StepCompleted'>['failed_requests'];

/** `maxRetries` and the list of fallbacks have no limit, and an event has. */
const MOST_KEPT = 32;

interface SentRequest {
  model: Model;
  startedAt: number;
  end?: { at: number; failure?: string };
}

/** When each of a step's latest requests was made, and how it ended. It keeps no text, since end users see a step's events. */
export class StepRequests {
  private readonly sent: SentRequest[] = [];

  constructor(private readonly clock: Clock) {}

  /** All but the one whose answer stands. An answer that another request followed was of no use. */
  get failed(): FailedRequests {
    const lastEnd = this.sent.at(-1)?.end;
    const hasAnswer = lastEnd !== undefined && lastEnd.failure === undefined;
    const failed = hasAnswer ? this.sent.slice(0, -1) : this.sent;
    if (failed.length === 0) return undefined;
    return failed.map(({ model, startedAt, end = { at: this.clock.now(), failure: 'aborted' } }) => ({
      provider: model.provider,
      model: model.name,
      started_at: new Date(startedAt).toISOString(),
      duration_ms: Math.max(0, Math.round(end.at - startedAt)),
      kind: end.failure ?? 'unusable',
    }));
  }

  async watch<Answer>(model: Model, signal: AbortSignal, send: () => Promise<Answer>): Promise<Answer> {
    // The step has gone on without this model.
    if (signal.aborted) return send();
    const request: SentRequest = { model, startedAt: this.clock.now() };
    this.sent.push(request);
    if (this.sent.length > MOST_KEPT) this.sent.shift();
    const end = (failure?: string) => {
      request.end ??= { at: this.clock.now(), failure };
    };
    // A model may ignore its signal, and never settle.
    const onAbort = () => end(isTimeout(signal.reason) ? 'timeout' : 'aborted');
    signal.addEventListener('abort', onAbort);
    try {
      const answer = await send();
      end();
      return answer;
    } catch (error) {
      end(kindOfFailure(error));
      throw error;
    } finally {
      signal.removeEventListener('abort', onAbort);
    }
  }
}

const isTimeout = (reason: unknown) => reason instanceof DOMException && reason.name === 'TimeoutError';

function kindOfFailure(error: unknown): string {
  if (error instanceof StallError) return 'stalled';
  return error instanceof ModelError ? error.kind : 'error';
}
