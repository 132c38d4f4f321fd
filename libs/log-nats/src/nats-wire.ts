import { createInbox, ErrorCode, NatsError } from 'nats';
import type { Msg } from 'nats';
import { traceOf } from '@threadlog/log';
import type { Wire } from '@threadlog/log';
import type { Broker } from './connection';
import { endOfTick } from './end-of-tick';

/** The wire, over core NATS. */
export const natsWire = ({ nats, warn }: Broker): Wire => ({
  newInbox: createInbox,
  endOfTick,

  listen(subject, hear, queue) {
    const callback = (error: NatsError | null, message: Msg) => {
      try {
        if (!error) hear(message.string(), message.reply);
      } catch (thrown) {
        // If this reached the client, it would stop reading from the connection.
        warn(`A message from NATS could not be handled (${traceOf(thrown)}).`);
      }
    };
    const subscription = nats.subscribe(subject, { queue, callback });
    return () => subscription.unsubscribe();
  },

  publish(subject, text, reply) {
    try {
      nats.publish(subject, Buffer.from(text), { reply });
    } catch (error) {
      if (!(error instanceof NatsError)) throw error;
    }
  },

  async request(subject, text, timeout) {
    try {
      return { text: (await nats.request(subject, Buffer.from(text), { timeout })).string() };
    } catch (error) {
      const code = error instanceof NatsError ? (error.code as ErrorCode) : undefined;
      if (code === ErrorCode.NoResponders) return 'absent';
      if (code === ErrorCode.Timeout) return 'late';
      throw error;
    }
  },
});
