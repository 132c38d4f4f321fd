import { createInbox, nanos } from 'nats';
import type { ConsumerConfig, Msg } from 'nats';
import { systemClock, within } from '@threadlog/log';
import { unavailable } from './errors';
import type { Broker } from './connection';
import { maxPayload } from './server';

export interface Pull<Kept> {
  stream: string;
  consumer: string;
  batchSize: number;
  /** Gives what the reader needs of a message, as it arrives. */
  keep: (message: Msg) => Kept;
  signal?: AbortSignal;
}

const PULL_EXPIRY_MS = 1500;
/**
 * NATS 2.9 drops a request without a word when a message comes just as it expires, which a busy stream makes likely.
 * So a request is made again this long after its expiry.
 */
const GRACE_MS = { busy: 5, idle: 500 };
const UNANSWERED_LIMIT = 2;
const STATUS = { timeout: 408, conflict: 409 };

export const pullSubject = (stream: string, consumer: string) =>
  `$JS.API.CONSUMER.MSG.NEXT.${stream}.${consumer}`;

/**
 * Yields whatever a consumer has delivered, as soon as there is any, and an empty batch after an idle moment.
 * It throws when the consumer is lost. The client's own `consume` buffers without bound behind a slow reader,
 * and its `fetch` does not say when the rest of a batch is not coming.
 */
export async function* pull<Kept>(
  { nats, intake }: Broker,
  { stream, consumer, batchSize, keep, signal }: Pull<Kept>,
): AsyncGenerator<Kept[]> {
  const inbox = createInbox();
  let arrived: Kept[] = [];
  let open: { reply: string; owed: number; expiresAt: number } | undefined;
  let requests = 0;
  /** How many requests had been made when the last message came. */
  let requestsAtLastMessage = 0;
  let unanswered = 0;
  let isIdle = false;
  let failure: Error | undefined;
  let endWait = () => {};

  const subscription = nats.subscribe(`${inbox}.*`, {
    callback: (error, message) => {
      unanswered = 0;
      if (error) failure = error;
      else if (!message.subject.startsWith(inbox)) {
        arrived.push(keep(message));
        requestsAtLastMessage = requests;
        if (open) open.owed--;
        if (open?.owed === 0) open = undefined;
      } else {
        // On a slow link, the answer to one request comes after the next has been made.
        const answered = Number(message.subject.slice(inbox.length + 1));
        isIdle = answered > requestsAtLastMessage;
        if (message.subject === open?.reply) open = undefined;
        failure ??= statusFailure(message);
      }
      endWait();
    },
  });
  const ask = () => {
    requests++;
    const reply = `${inbox}.${requests}`;
    const max_bytes = intake.batchBytes(maxPayload(nats));
    const request = JSON.stringify({ batch: batchSize, max_bytes, expires: nanos(PULL_EXPIRY_MS) });
    nats.publish(pullSubject(stream, consumer), request, { reply });
    isIdle = false;
    open = { reply, owed: batchSize, expiresAt: performance.now() + PULL_EXPIRY_MS };
    return open;
  };
  const waitForNews = async () => {
    const { owed, expiresAt } = open ?? ask();
    const overdueAt = expiresAt + GRACE_MS[owed < batchSize ? 'busy' : 'idle'];
    const news = new Promise<true>((resolve) => (endWait = () => resolve(true)));
    if (await within(systemClock, overdueAt - performance.now(), news)) return;
    open = undefined;
    if (owed === batchSize) unanswered++;
    if (unanswered >= UNANSWERED_LIMIT) failure = new Error('the consumer fell silent');
  };
  const onAbort = () => endWait();
  signal?.addEventListener('abort', onAbort);

  intake.pullers++;
  try {
    while (!signal?.aborted) {
      if (arrived.length > 0 || (isIdle && !failure)) {
        const batch = arrived;
        [arrived, isIdle] = [[], false];
        // The next batch travels while this one is handled.
        if (batch.length > 0 && !open) ask();
        yield batch;
      } else if (failure) throw unavailable(`read ${stream}`, failure);
      else await waitForNews();
    }
  } finally {
    intake.pullers--;
    signal?.removeEventListener('abort', onAbort);
    subscription.unsubscribe();
  }
}

/** A server with a max_request_batch gives it to each consumer, and refuses a pull for more. */
export function allowedBatch({ max_batch }: ConsumerConfig, wanted: number): number {
  return Math.min(wanted, max_batch || Infinity);
}

function statusFailure({ headers }: Msg): Error | undefined {
  const isFull = headers?.code === STATUS.conflict && /MaxBytes|Batch Completed/i.test(headers.description);
  if (isFull || headers?.code === STATUS.timeout) return undefined;
  return new Error(`the consumer answered ${headers?.code} ${headers?.description}`);
}

// A delivery's reply subject is $JS.ACK.[domain.account.]stream.consumer.count.sequence.delivery.time.pending.
const SHORT_REPLY = /^(?:[^.]+\.){4}(\d+)\.(\d+)\.(\d+)\.[^.]+\.(\d+)$/;
const LONG_REPLY = /^(?:[^.]+\.){6}(\d+)\.(\d+)\.(\d+)\.[^.]+\.(\d+)/;

/** `pending` is how many messages the consumer had yet to deliver for the first time. */
export function deliveryOf({ reply = '' }: Pick<Msg, 'reply'>) {
  const numbers = SHORT_REPLY.exec(reply) ?? LONG_REPLY.exec(reply);
  return {
    count: Number(numbers?.[1]),
    sequence: Number(numbers?.[2]),
    delivery: Number(numbers?.[3]),
    pending: Number(numbers?.[4]),
  };
}
