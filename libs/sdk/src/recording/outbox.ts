import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { GatewayError } from '@threadlog/api/client';
import { isRefusal } from '@threadlog/api/client/transport';
import type { GatewayClient } from '@threadlog/api/client';
import { retry, systemClock } from '@threadlog/log';

export interface Destination {
  client: GatewayClient;
  path: string;
  turnId: string;
  retryForMs: number;
  onFailure: (error: Error) => void;
}

const BATCH = { groups: 500, characters: 512 * 1024 };
const REQUEST_TIMEOUT_MS = 30_000;

/** Sends a turn's events in order, one request at a time. After a failure it sends no more: there would be a gap. */
export class Outbox {
  private waiting: string[] = [];
  private sending?: Promise<void>;
  private failure?: Error;

  /** It becomes the paused turn's id, if this turn proves to continue that one. */
  turnId: string;
  /** The events that begin the turn, until it is known whether they are needed. */
  private opening?: string;
  private pausedTurnId?: string;
  private beginsWithResult?: boolean;

  constructor(private readonly to: Destination) {
    this.turnId = to.turnId;
  }

  open(events: object[]): void {
    this.opening = JSON.stringify(events).slice(1, -1);
    this.sending ??= this.drain();
  }

  /** The events travel in one request. They are written out now, since the caller may change them later. */
  add(events: () => object[], { isResult }: { isResult: boolean }): void {
    if (this.failure) return;
    this.beginsWithResult ??= isResult;
    try {
      this.waiting.push(JSON.stringify(events()).slice(1, -1));
    } catch (cause) {
      this.fail(new TypeError('An event cannot be written as JSON.', { cause }));
    }
    this.sending ??= this.drain();
  }

  flush(): Promise<void> {
    const flushed = Promise.resolve(this.sending).then(() => this.failure && Promise.reject(this.failure));
    // A loop that does not wait must not die of it; onFailure has told of it.
    flushed.catch(() => {});
    return flushed;
  }

  private async drain(): Promise<void> {
    await nextTurn();
    try {
      await this.offerOpening();
      while (this.waiting.length > 0) {
        this.settleOpening();
        await this.post(this.takeBatch(), this.to.retryForMs);
      }
    } catch (error) {
      this.waiting = [];
      this.fail(error as Error);
    }
    if (this.failure) await this.abandon(this.failure);
    this.sending = undefined;
  }

  /** The turn begins with its first request, unless the conversation has a turn that waits for approval. */
  private async offerOpening(): Promise<void> {
    if (!this.opening || this.pausedTurnId) return;
    const batch = this.takeBatch();
    const answeredFor = await this.post([this.opening, ...batch], this.to.retryForMs, {
      unless_paused: true,
    });
    if (answeredFor === undefined || answeredFor === this.turnId) {
      this.opening = undefined;
      return;
    }
    this.pausedTurnId = answeredFor;
    this.waiting.unshift(...batch);
  }

  /** A loop that begins with a result is answering the paused turn's call. Any other begins a turn in its place. */
  private settleOpening(): void {
    if (!this.opening || !this.pausedTurnId) return;
    if (this.beginsWithResult) this.turnId = this.pausedTurnId;
    else this.waiting.unshift(this.opening);
    this.opening = undefined;
  }

  private takeBatch(): string[] {
    let characters = 0;
    let count = 0;
    for (const group of this.waiting) {
      characters += group.length;
      const isFull = count === BATCH.groups || (count > 0 && characters > BATCH.characters);
      if (isFull) break;
      count++;
    }
    return this.waiting.splice(0, count);
  }

  private fail(error: Error): void {
    if (this.failure) return;
    this.failure = error;
    queueMicrotask(() => this.to.onFailure(error));
  }

  /** An open turn would block its conversation. A 409 says that this one is not open. */
  private async abandon(failure: Error): Promise<void> {
    if (failure instanceof GatewayError && failure.status === 409) return;
    const ending = { type: 'ThreadFailed', data: { reason: 'recording_failed', error: failure.message } };
    await this.post([JSON.stringify(ending)], 0).catch(() => {});
  }

  /** Gives the turn that the gateway answered for. */
  private async post(batch: string[], retryForMs: number, fields?: object): Promise<string | undefined> {
    const { client, path } = this.to;
    const headers = { 'idempotency-key': randomUUID() };
    const body = { turn_id: this.turnId, ...fields, events: JSON.parse(`[${batch.join()}]`) as unknown };
    const send = async () => {
      try {
        const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
        const response = await client.request('POST', path, { body, headers, signal });
        return turnIdIn(await response.text());
      } catch (cause) {
        if (cause instanceof GatewayError) throw cause;
        throw new GatewayError('The gateway did not answer.', undefined, { cause });
      }
    };
    const backoff = { clock: systemClock, firstPauseMs: 50, longestPauseMs: 2000, patienceMs: retryForMs };
    return retry(send, { ...backoff, shouldRetry: (error) => !isRefusal(error) });
  }
}

/** A success counts even if a proxy has dropped its body. */
function turnIdIn(receipt: string): string | undefined {
  return receipt === '' ? undefined : (JSON.parse(receipt) as { turn_id: string }).turn_id;
}
