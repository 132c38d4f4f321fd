import { compact } from 'es-toolkit/array';
import { DeliverPolicy } from 'nats';
import type { ConsumerInfo } from 'nats';
import type { Broker } from '../connection';
import { API_ERROR, unless } from '../errors';
import { rideOutOutage } from '../retry';
import { enginesConsumer } from '../wake-ups';

async function durableConsumers({ manager }: Broker, stream: string): Promise<ConsumerInfo[]> {
  const durable: ConsumerInfo[] = [];
  for await (const consumer of manager.consumers.list(stream))
    if (consumer.config.durable_name) durable.push(consumer);
  return durable;
}

/** Whether the engines, or after a restart a subscriber, have been given events that the log does not have. */
export async function isConsumerAhead(broker: Broker, mayHaveRestarted: boolean): Promise<boolean> {
  const { stream } = broker.names;
  // A cluster's list waits for the consumers of any server that is down.
  const looksAtAll = mayHaveRestarted && !broker.nats.info?.cluster;
  const consumers = looksAtAll
    ? await durableConsumers(broker, stream)
    : compact([await enginesConsumer(broker)]);
  const { last_seq } = (await broker.manager.streams.info(stream)).state;
  // A consumer that has delivered nothing may only have been told to start late.
  return consumers.some(({ delivered }) => delivered.consumer_seq > 0 && delivered.stream_seq > last_seq);
}

/**
 * Puts back each durable consumer that has got past the stream's end, since it would skip the events that take those
 * sequences next. A power failure leaves them so on NATS 2.9. So may a snapshot, which copies them after the messages.
 */
export async function rewindConsumers(broker: Broker, stream: string): Promise<void> {
  const { manager } = broker;
  const durable = await durableConsumers(broker, stream);
  // Read last, so that a consumer which merely keeps up with new events does not seem to be ahead.
  const { last_seq } = (await manager.streams.info(stream)).state;
  for (const { name, config, ack_floor, delivered } of durable) {
    if (delivered.stream_seq <= last_seq) continue;
    const handled = Math.max(ack_floor.stream_seq, (config.opt_start_seq ?? 1) - 1);
    const rewound = {
      ...config,
      deliver_policy: DeliverPolicy.StartSequence,
      opt_start_seq: Math.min(handled, last_seq) + 1,
      opt_start_time: undefined,
    };
    // Other services do the same at the same time, and the consumer's own reader makes it anew if it is missing.
    await unless(API_ERROR.consumerNotFound, manager.consumers.delete(stream, name));
    const putBack = async () =>
      (await unless(API_ERROR.consumerNotFound, manager.consumers.info(stream, name))) ??
      manager.consumers.add(stream, rewound);
    await rideOutOutage(`put consumer ${name} back`, putBack);
  }
}
