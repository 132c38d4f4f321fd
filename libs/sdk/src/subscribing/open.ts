import { setTimeout as sleep } from 'node:timers/promises';
import { isObservable, lastValueFrom } from 'rxjs';
import { NatsLog, Subscriber } from '@threadlog/log-nats';
import type { EventType, ThreadlogEvent } from '@threadlog/events';
import { checkedOptions } from './options';
import type { EventHandler, EventWithOutput, SubscribeOptions, Subscription } from './types';

/** Waits for a handler's result, be it a value, a promise or an observable. */
export async function outcomeOf(returned: unknown): Promise<unknown> {
  const result = await returned;
  return isObservable(result) ? lastValueFrom(result, { defaultValue: undefined }) : result;
}

/** A subscription on a connection of its own. */
export async function openSubscription<Type extends EventType>(
  options: SubscribeOptions<Type>,
  handler: EventHandler<Type>,
): Promise<Subscription> {
  const { connection, onError: listener, ...settings } = checkedOptions(options);
  const onError = (error: Error) => {
    try {
      listener(error);
    } catch (listenerError) {
      console.error(error, listenerError);
    }
  };
  const log = await NatsLog.open(connection, (warning) => onError(new Error(warning)));
  const readOutput = async ({ data }: EventWithOutput) =>
    data.output_ref ? log.bodies.get(data.output_ref) : data.output;
  const subscriber = new Subscriber(log, {
    ...settings,
    onError,
    handle: ({ event }, delivery) =>
      outcomeOf(handler(event as ThreadlogEvent<Type>, { ...delivery, readOutput })),
  });
  await subscriber.start().catch(async (error: unknown) => {
    await log.close();
    throw error;
  });

  let closed: Promise<void> | undefined;
  const close = async () => {
    await Promise.race([subscriber.stop(), sleep(settings.ackWaitMs, null, { ref: false })]);
    await log.close();
  };
  return { readOutput, close: () => (closed ??= close()) };
}
