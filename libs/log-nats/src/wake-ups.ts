import { setTimeout as sleep } from 'node:timers/promises';
import { AckPolicy, DeliverPolicy, nanos } from 'nats';
import type { ConsumerInfo, Msg } from 'nats';
import { isUuid } from '@threadlog/events';
import { cursorAt, WAKE_UP_ANSWER_MS, WAKE_UP_GATHER_MS } from '@threadlog/log';
import type { WakeUp } from '@threadlog/log';
import type { Broker } from './connection';
import { endOfTick } from './end-of-tick';
import { API_ERROR, unless } from './errors';
import { conversationOf, WAKE_HEADER, WRITER_HEADER } from './names';
import { natsWire } from './nats-wire';
import { allowedBatch, deliveryOf, pull } from './pull';
import { rideOutOutage } from './retry';

const CONSUMER = 'engines';
const ACK = Buffer.from('+ACK');
/** Room for what a busy engine appends while deliveries gather. */
const BATCH_SIZE = 2000;
const PASSING_MS = 250;

/** What it takes to answer a delivery, from any connection. */
type Delivery = Pick<Msg, 'subject' | 'reply'>;
/** A delivery with a wake-up, or one that needs only its acknowledgement. */
type Arrival = (Delivery & { writer?: string }) | Pick<Delivery, 'reply'>;

/** Hands this engine its share of the wake-ups, until aborted. It throws when the consumer is lost. */
export async function takeWakeUps(
  broker: Broker,
  engineId: string,
  handle: (wakeUp: WakeUp) => void,
  signal: AbortSignal,
) {
  const { nats, names } = broker;
  const batchSize = allowedBatch(await consumerConfig(broker), BATCH_SIZE);
  const take = (delivery: Delivery) => handle(wakeUpOf(broker, delivery));
  const wire = natsWire(broker);
  const stopListening = wire.listen(names.wakeUpsFor(engineId), (text, replyTo = '') => {
    wire.publish(replyTo, '');
    take(JSON.parse(text) as Delivery);
  });
  try {
    const source = { stream: names.stream, consumer: CONSUMER, batchSize, signal };
    for await (const batch of pull(broker, { ...source, keep: toArrival })) {
      if (!isBehind(batch, batchSize)) await sleep(WAKE_UP_GATHER_MS);
      for (const arrival of batch) {
        if (!('subject' in arrival)) {
          answer(broker, arrival, ACK);
          continue;
        }
        const { writer, ...delivery } = arrival;
        // Its writer has the conversation in memory, where this engine would have to read it all.
        if (writer === engineId || !isUuid(writer) || deliveryOf(delivery).count > 1) take(delivery);
        else
          nats
            .request(names.wakeUpsFor(writer), JSON.stringify(delivery), { timeout: PASSING_MS })
            .catch(() => take(delivery));
      }
    }
  } finally {
    stopListening();
  }
}

function toArrival({ subject, reply, headers }: Msg): Arrival {
  if (!headers?.has(WAKE_HEADER) || !isUuid(conversationOf(subject))) return { reply };
  return { subject, reply, writer: headers.get(WRITER_HEADER) };
}

/** A batch may be small with many more behind it, as when it is the rest of a request, or a server limits it. */
function isBehind(batch: Arrival[], batchSize: number): boolean {
  const last = batch.at(-1);
  return batch.length >= batchSize / 2 || (last !== undefined && deliveryOf(last).pending > 0);
}

export function enginesConsumer({ manager, names }: Broker): Promise<ConsumerInfo | undefined> {
  return unless(API_ERROR.consumerNotFound, manager.consumers.info(names.stream, CONSUMER));
}

async function consumerConfig(broker: Broker) {
  const { stream } = broker.names;
  const { consumers } = broker.manager;
  const create = () =>
    consumers.add(stream, {
      durable_name: CONSUMER,
      deliver_policy: DeliverPolicy.All,
      ack_policy: AckPolicy.Explicit,
      ack_wait: nanos(WAKE_UP_ANSWER_MS),
      // Every paused thread keeps a wake-up pending, for its gate's expiry.
      max_ack_pending: -1,
      headers_only: true,
    });
  const find = async () => (await enginesConsumer(broker)) ?? create();
  return (await rideOutOutage('take work from the log', find, { patienceMs: 0 })).config;
}

function answer({ nats }: Broker, { reply }: Arrival, text: string | Buffer): void {
  if (reply && !nats.isClosed()) nats.publish(reply, text);
}

function wakeUpOf(broker: Broker, delivery: Delivery): WakeUp {
  const { sequence, count } = deliveryOf(delivery);
  return {
    conversationId: conversationOf(delivery.subject),
    cursor: cursorAt(sequence),
    isFirstDelivery: count === 1,
    done: () => void endOfTick().then(() => answer(broker, delivery, ACK)),
    comeBackIn: (ms) =>
      answer(broker, delivery, `-NAK ${JSON.stringify({ delay: nanos(Math.max(1, Math.ceil(ms))) })}`),
  };
}
