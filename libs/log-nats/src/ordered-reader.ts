import { randomBytes } from 'node:crypto';
import { AckPolicy, DeliverPolicy, nanos } from 'nats';
import type { Msg } from 'nats';
import { unavailable } from './errors';
import type { Broker } from './connection';
import type { RawMessage } from './decode';
import { allowedBatch, deliveryOf, pull } from './pull';
import { asLogError } from './retry';

export interface OrderedRead {
  stream: string;
  filter?: string;
  after: number;
  signal?: AbortSignal;
}

const BATCH_SIZE = 4000;

/**
 * Yields a stream's messages in order, and an empty batch whenever it is idle at the end.
 * It throws rather than skip one; the caller opens it again after the last message it handled.
 */
export async function* readInOrder(broker: Broker, read: OrderedRead): AsyncGenerator<RawMessage[]> {
  const { stream, filter, after, signal } = read;
  const { consumers } = broker.manager;
  const consumer = `reader-${randomBytes(9).toString('base64url')}`;
  const lost = () => unavailable(`read ${stream}`, new Error('a delivery was lost'));
  try {
    const { config } = await consumers.add(stream, {
      name: consumer,
      filter_subject: filter,
      deliver_policy: DeliverPolicy.StartSequence,
      opt_start_seq: after + 1,
      ack_policy: AckPolicy.None,
      inactive_threshold: nanos(60_000),
      mem_storage: true,
      num_replicas: 1,
    });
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
    // The server removes it after a minute if this does not arrive.
    consumers.delete(stream, consumer).catch(() => {});
  }
}

function deliveredMessage(message: Msg): RawMessage & { delivery: number } {
  const { sequence, delivery } = deliveryOf(message);
  return { subject: message.subject, sequence, data: message.data, delivery };
}
