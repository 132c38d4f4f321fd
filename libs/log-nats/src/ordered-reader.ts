import { randomBytes } from 'node:crypto';
import { AckPolicy, DeliverPolicy, nanos, RequestStrategy } from 'nats';
import type { Msg } from 'nats';
import { REQUEST_TIMEOUT_MS } from '@threadlog/log';
import { unavailable } from './errors';
import type { Broker } from './connection';
import type { RawMessage } from './decode';
import { allowedBatch, deliveryOf, pull, pullSubject } from './pull';
import { asLogError } from './retry';

export interface OrderedRead {
  stream: string;
  filter?: string;
  after: number;
  signal?: AbortSignal;
  /** The messages then come with empty data. */
  headersOnly?: boolean;
}

export interface BatchBounds {
  messages: number;
  bytes: number;
  /** The batch ends with the first message that has reached this sequence. */
  upTo: number;
}

const BATCH_SIZE = 4000;

const newReaderName = () => `reader-${randomBytes(9).toString('base64url')}`;

/**
 * Yields a stream's messages in order, and an empty batch whenever it is idle at the end.
 * It throws rather than skip one; the caller opens it again after the last message it handled.
 */
export async function* readInOrder(broker: Broker, read: OrderedRead): AsyncGenerator<RawMessage[]> {
  const { stream, signal } = read;
  const { consumers } = broker.manager;
  const consumer = newReaderName();
  const lost = () => unavailable(`read ${stream}`, new Error('a delivery was lost'));
  try {
    const { config } = await addReader(broker, consumer, read);
    const batchSize = allowedBatch(config, BATCH_SIZE);
    let received = 0;
    for await (const batch of pull(broker, { stream, consumer, batchSize, keep: deliveredMessage, signal })) {
      if (batch.length === 0) {
        const { delivered } = await consumers.info(stream, consumer);
        if (delivered.consumer_seq !== received) throw lost();
      }
      for (const { delivery } of batch) {
        received++;
        if (delivery !== received) throw lost();
      }
      yield batch;
    }
  } catch (error) {
    throw asLogError(`read ${stream}`, error);
  } finally {
    removeReader(broker, consumer, read);
  }
}

/**
 * The first messages that a stream has ready, in order and with no gap. Nothing is fetched ahead, and no consumer stays.
 * A batch that is short or empty does not show that the stream ends there.
 */
export async function readOneBatch(
  broker: Broker,
  read: OrderedRead,
  bounds: BatchBounds,
): Promise<RawMessage[]> {
  const consumer = newReaderName();
  try {
    const { config } = await addReader(broker, consumer, read);
    const request = { batch: allowedBatch(config, bounds.messages), max_bytes: bounds.bytes, no_wait: true };
    const answers = await broker.nats.requestMany(
      pullSubject(read.stream, consumer),
      JSON.stringify(request),
      {
        // A delivery has its own subject, so the inbox that requests share would not know it.
        noMux: true,
        strategy: RequestStrategy.Timer,
        maxWait: REQUEST_TIMEOUT_MS,
      },
    );
    const batch: RawMessage[] = [];
    for await (const answer of answers) {
      const { sequence, delivery, pending } = deliveryOf(answer);
      // The status with which the server ends a batch has no number.
      if (delivery !== batch.length + 1) break;
      batch.push(deliveredMessage(answer));
      if (batch.length === request.batch || pending === 0 || sequence >= bounds.upTo) break;
    }
    return batch;
  } finally {
    removeReader(broker, consumer, read);
  }
}

function addReader({ manager }: Broker, name: string, { stream, filter, after, headersOnly }: OrderedRead) {
  return manager.consumers.add(stream, {
    name,
    filter_subject: filter,
    headers_only: headersOnly,
    deliver_policy: DeliverPolicy.StartSequence,
    opt_start_seq: after + 1,
    ack_policy: AckPolicy.None,
    inactive_threshold: nanos(60_000),
    mem_storage: true,
    num_replicas: 1,
  });
}

/** The server removes it after a minute if this does not arrive. */
function removeReader({ manager }: Broker, name: string, { stream }: OrderedRead): void {
  manager.consumers.delete(stream, name).catch(() => {});
}

function deliveredMessage(message: Msg): RawMessage & { delivery: number } {
  const { sequence, delivery } = deliveryOf(message);
  return { subject: message.subject, sequence, data: message.data, delivery };
}
