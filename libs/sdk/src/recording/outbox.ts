import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { GatewayError } from '@threadlog/client';
import type { GatewayClient } from '@threadlog/client';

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

  /** That of the paused turn, once this one turns out to continue it. */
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
    const end = this.waiting.findIndex(
      (group, index) =>
        index === BATCH.groups || ((characters += group.length) > BATCH.characters && index > 0),
    );
    return this.waiting.splice(0, end < 0 ? this.waiting.length : end);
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
    const deadline = performance.now() + retryForMs;
    for (let pause = 50; ; pause = Math.min(pause * 2, 2000)) {
      try {
        const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
        const response = await client.request('POST', path, { body, headers, signal });
        return turnIdIn(await response.text());
      } catch (cause) {
        const error =
          cause instanceof GatewayError
            ? cause
            : new GatewayError('The gateway did not answer.', undefined, { cause });
        const { status = 503 } = error;
        if ((status < 500 && status !== 429) || performance.now() + pause > deadline) throw error;
      }
      await sleep(pause);
    }
  }
}

/** A success counts even if a proxy has dropped its body. */
function turnIdIn(receipt: string): string | undefined {
  return receipt === '' ? undefined : (JSON.parse(receipt) as { turn_id: string }).turn_id;
}
