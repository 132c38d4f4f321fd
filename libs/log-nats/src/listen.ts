import type { Msg } from 'nats';
import { traceOf } from '@threadlog/log';
import type { Unsubscribe } from '@threadlog/log';
import type { Broker } from './connection';

/** Of those who listen with the same `queue`, one gets each message. */
export function listen(
  { nats, warn }: Broker,
  subject: string,
  handle: (message: Msg) => void,
  queue?: string,
): Unsubscribe {
  const subscription = nats.subscribe(subject, {
    queue,
    callback: (error, message) => {
      try {
        if (!error) handle(message);
      } catch (thrown) {
        // If this reached the client, it would stop reading from the connection.
        warn(`A message from NATS could not be handled (${traceOf(thrown)}).`);
      }
    },
  });
  return () => subscription.unsubscribe();
}
