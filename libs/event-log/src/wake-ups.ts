import { AckPolicy, DeliverPolicy, nanos } from 'nats';
import type { Msg } from 'nats';
import { isUuid } from '@threadlog/events';
import type { Broker } from './connection';
import { endOfTick } from './end-of-tick';
import { API_ERROR, unless } from './errors';
import { conversationOf, WAKE_HEADER } from './names';
import { allowedBatch, deliveryOf, pull } from './pull';
import { rideOutOutage } from './retry';

/** An event that may have left work. It keeps coming back, to any engine, until one says that it is done. */
export interface WakeUp {
  conversationId: string;
  sequence: number;
  isFirstDelivery: boolean;
  done(): void;
  comeBackIn(ms: number): void;
}

const CONSUMER = 'engines';
const ACK_WAIT_MS = 4000;

/** Hands this engine its share of the wake-ups, until aborted. It throws when the consumer is lost. */
export async function takeWakeUps(broker: Broker, handle: (wakeUp: WakeUp) => void, signal: AbortSignal) {
  const { stream } = broker.names;
  const { consumers } = broker.manager;
  const create = () =>
    consumers.add(stream, {
      durable_name: CONSUMER,
      deliver_policy: DeliverPolicy.All,
      ack_policy: AckPolicy.Explicit,
      ack_wait: nanos(ACK_WAIT_MS),
      // Every paused thread keeps a wake-up pending, for its gate's expiry.
      max_ack_pending: -1,
      headers_only: true,
    });
  const find = async () =>
    (await unless(API_ERROR.consumerNotFound, consumers.info(stream, CONSUMER))) ?? create();
  const { config } = await rideOutOutage('take work from the log', find, { patienceMs: 0 });
  const batchSize = allowedBatch(config, 256);
  const reply = (message: Msg, answer: string) => broker.nats.isClosed() || message.respond(answer);
  for await (const batch of pull(broker, { stream, consumer: CONSUMER, batchSize, signal })) {
    await endOfTick();
    for (const message of batch) {
      const conversationId = conversationOf(message.subject);
      const done = () => reply(message, '+ACK');
      if (!message.headers?.has(WAKE_HEADER) || !isUuid(conversationId)) done();
      else {
        const comeBackIn = (ms: number) =>
          reply(message, `-NAK ${JSON.stringify({ delay: nanos(Math.max(1, Math.ceil(ms))) })}`);
        const { sequence, count } = deliveryOf(message);
        handle({ conversationId, sequence, isFirstDelivery: count === 1, done, comeBackIn });
      }
    }
  }
}
