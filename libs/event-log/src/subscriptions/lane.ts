import type { Msg } from 'nats';
import type { Broker } from '../connection';
import { deliveryOf, pull } from '../pull';
import type { Lane } from './positions';

export interface LaneWork {
  /** A message is acknowledged when this resolves, and handed back when it rejects. */
  handle: (message: Msg, sequence: number) => Promise<void>;
  ackWaitMs: number;
  signal: AbortSignal;
}

/** Works through a lane until aborted. It throws when the consumer is lost or `handle` rejects. */
export async function workLane(broker: Broker, lane: Lane, { handle, ackWaitMs, signal }: LaneWork) {
  const reply = (message: Msg, answer: string) => broker.nats.isClosed() || message.respond(answer);
  let held: { message: Msg; answer: '+ACK' | '-NAK' } | undefined;
  let lastHandled = 0;
  // At least once a second, since another instance may have set a shorter wait on the shared consumer.
  const heartbeat = setInterval(() => held && reply(held.message, '+WPI'), Math.min(ackWaitMs / 4, 1000));
  try {
    for await (const batch of pull(broker, { ...lane, batchSize: 1, signal })) {
      for (const message of batch) {
        held = { message, answer: '-NAK' };
        const { sequence } = deliveryOf(message);
        // If heartbeats were missed, a second copy waits behind the one that was just handled.
        if (sequence !== lastHandled) await handle(message, sequence);
        lastHandled = sequence;
        held.answer = '+ACK';
        if (signal.aborted) return;
        reply(message, held.answer);
        held = undefined;
      }
    }
  } finally {
    clearInterval(heartbeat);
    // Only now that the pull has ended, or the server would send the next message to an instance that is leaving.
    if (held) reply(held.message, held.answer);
  }
}
