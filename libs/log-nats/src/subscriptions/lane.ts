import { createInbox, nanos } from 'nats';
import type { Msg } from 'nats';
import { unavailable } from '../errors';
import type { Broker } from '../connection';
import { deliveryOf } from '../pull';
import type { Lane } from './positions';

export interface LaneWork {
  /** A message is acknowledged when this resolves, and handed back when it rejects. */
  handle: (message: Msg, sequence: number) => Promise<void>;
  ackWaitMs: number;
  signal: AbortSignal;
}

const EXPIRY_MS = 1500;
const REQUEST = JSON.stringify({ batch: 1, expires: nanos(EXPIRY_MS) });
const NOTHING_CAME = 408;

/** Works through a lane until aborted. It throws when the consumer is lost or `handle` rejects. */
export async function workLane(broker: Broker, lane: Lane, { handle, ackWaitMs, signal }: LaneWork) {
  while (!signal.aborted) {
    const message = await nextMessage(broker, lane, signal);
    if (!message) continue;
    const reply = (answer: string) => broker.nats.isClosed() || message.respond(answer);
    // At least once a second, since another instance may have set a shorter wait on the shared consumer.
    const heartbeat = setInterval(() => reply('+WPI'), Math.min(ackWaitMs / 4, 1000));
    try {
      await handle(message, deliveryOf(message).sequence);
      reply('+ACK');
    } catch (error) {
      reply('-NAK');
      throw error;
    } finally {
      clearInterval(heartbeat);
    }
  }
}

/** Unlike `pull`, this never asks ahead: a request left open would draw a handed-back message to the same instance. */
async function nextMessage({ nats }: Broker, { stream, consumer }: Lane, signal: AbortSignal) {
  const inbox = createInbox();
  const subscription = nats.subscribe(inbox, { max: 1, timeout: 2 * EXPIRY_MS });
  // Draining lets a message that is on its way arrive, so that it is handed back at once.
  const stopWaiting = () => void subscription.drain().catch(() => {});
  signal.addEventListener('abort', stopWaiting);
  try {
    nats.publish(`$JS.API.CONSUMER.MSG.NEXT.${stream}.${consumer}`, REQUEST, { reply: inbox });
    for await (const message of subscription) {
      if (message.subject !== inbox) return message;
      const { code, description } = message.headers ?? {};
      if (code === NOTHING_CAME) break;
      throw unavailable(`read ${stream}`, new Error(`the consumer answered ${code} ${description}`));
    }
    return undefined;
  } finally {
    signal.removeEventListener('abort', stopWaiting);
    subscription.unsubscribe();
  }
}
