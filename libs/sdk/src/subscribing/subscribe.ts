import { EventEmitter, on } from 'node:events';
import type { EventType, ThreadlogEvent } from '@threadlog/events';
import { openSubscription } from './open';
import type { EventHandler, EventStream, SubscribeOptions, Subscription } from './types';

/**
 * Hands each event to `handler` at least once, in order within its conversation, and acknowledges it when the
 * handler has finished. Resolves once the position is stored: no event appended after that is missed.
 */
export function subscribe<Type extends EventType = EventType>(
  options: SubscribeOptions<Type>,
  handler: EventHandler<Type>,
): Promise<Subscription>;
/** The same for a `for await` loop. */
export function subscribe<Type extends EventType = EventType>(
  options: SubscribeOptions<Type>,
): Promise<EventStream<Type>> & AsyncIterable<ThreadlogEvent<Type>>;
export function subscribe<Type extends EventType>(
  options: SubscribeOptions<Type>,
  handler?: EventHandler<Type>,
) {
  if (typeof handler === 'function') return openSubscription(options, handler);
  if (handler !== undefined)
    return Promise.reject(new TypeError('Cannot subscribe. The handler is not a function.'));
  const opening = openStream(options);
  return Object.assign(opening, {
    async *[Symbol.asyncIterator]() {
      yield* await opening;
    },
  });
}

async function openStream<Type extends EventType>(
  options: SubscribeOptions<Type>,
): Promise<EventStream<Type>> {
  // At most one offer waits for each partition, since its handler returns only when the loop has moved on.
  const emitter = new EventEmitter();
  const offers = on(emitter, 'offer') as AsyncIterableIterator<[ThreadlogEvent<Type>, () => void]>;
  const subscription = await openSubscription(
    options,
    (event, { signal }) =>
      new Promise<void>((resolve, reject) => {
        const handBack = () => reject(signal.reason as Error);
        signal.addEventListener('abort', handBack);
        emitter.emit('offer', event, () => {
          signal.removeEventListener('abort', handBack);
          resolve();
        });
      }),
  );

  let isClosed = false;
  const close = async () => {
    isClosed = true;
    await Promise.all([subscription.close(), offers.return?.()]);
  };
  return {
    ...subscription,
    close,
    async *[Symbol.asyncIterator]() {
      try {
        for await (const [event, acknowledge] of offers) {
          if (isClosed) return;
          yield event;
          acknowledge();
        }
      } finally {
        await close();
      }
    },
  };
}
