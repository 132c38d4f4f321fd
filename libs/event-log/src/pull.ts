import { createInbox, nanos } from 'nats';
import type { Msg } from 'nats';
import type { Broker } from './connection';
import { LogUnavailableError } from './errors';

export interface Pull {
  stream: string;
  consumer: string;
  batchSize: number;
  signal?: AbortSignal;
}

const PULL_EXPIRY_MS = 1500;
const SILENCE_MS = PULL_EXPIRY_MS + 1500;
const MAX_BATCH_BYTES = 8 * 1024 * 1024;
const STATUS = { timeout: 408, conflict: 409 };

/**
 * Yields whatever a consumer has delivered, as soon as there is any, and an empty batch after an idle moment.
 * It throws when the consumer is lost. The client's own `consume` buffers without bound behind a slow reader,
 * and its `fetch` does not say when the rest of a batch is not coming.
 */
export async function* pull(
  { nats }: Broker,
  { stream, consumer, batchSize, signal }: Pull,
): AsyncGenerator<Msg[]> {
  const inbox = createInbox();
  const request = JSON.stringify({
    batch: batchSize,
    max_bytes: MAX_BATCH_BYTES,
    expires: nanos(PULL_EXPIRY_MS),
  });
  let arrived: Msg[] = [];
  let owed = 0;
  let failure: Error | undefined;
  let wake = () => {};

  const subscription = nats.subscribe(inbox, {
    callback: (error, message) => {
      if (error) failure = error;
      else if (message.subject !== inbox) {
        arrived.push(message);
        owed--;
      } else {
        owed = 0;
        failure ??= statusFailure(message);
      }
      wake();
    },
  });
  const ask = () => {
    owed = batchSize;
    nats.publish(`$JS.API.CONSUMER.MSG.NEXT.${stream}.${consumer}`, request, { reply: inbox });
  };
  const onAbort = () => wake();
  signal?.addEventListener('abort', onAbort);
  let isWaiting = false;
  const silence = setTimeout(() => {
    if (isWaiting) failure ??= new Error('the consumer fell silent');
    wake();
  }, SILENCE_MS);

  try {
    while (!signal?.aborted) {
      if (arrived.length === 0 && !failure) {
        if (owed <= 0) ask();
        silence.refresh();
        isWaiting = true;
        await new Promise<void>((resolve) => (wake = resolve));
        isWaiting = false;
        if (signal?.aborted) return;
      }
      if (arrived.length === 0 && failure) throw new LogUnavailableError(`read ${stream}`, failure);
      const batch = arrived;
      arrived = [];
      // The next batch travels while this one is handled.
      if (batch.length > 0 && owed <= 0) ask();
      yield batch;
    }
  } finally {
    clearTimeout(silence);
    signal?.removeEventListener('abort', onAbort);
    subscription.unsubscribe();
  }
}

function statusFailure({ headers }: Msg): Error | undefined {
  const isFull = headers?.code === STATUS.conflict && /MaxBytes|Batch Completed/i.test(headers.description);
  if (isFull || headers?.code === STATUS.timeout) return undefined;
  return new Error(`the consumer answered ${headers?.code} ${headers?.description}`);
}

/** A delivery's reply subject is $JS.ACK.[domain.account.]stream.consumer.count.sequence.delivery.time.pending. */
export function deliveryOf({ reply = '' }: Msg): { count: number; sequence: number; delivery: number } {
  const tokens = reply.split('.');
  const first = tokens.length === 9 ? 4 : 6;
  return {
    count: Number(tokens[first]),
    sequence: Number(tokens[first + 1]),
    delivery: Number(tokens[first + 2]),
  };
}
