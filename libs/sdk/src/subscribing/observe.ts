import { Observable } from 'rxjs';
import type { EventType, ThreadlogEvent } from '@threadlog/events';
import { openSubscription, outcomeOf } from './open';
import type { EventHandler, SubscribeOptions } from './types';

/** `subscribe` as an observable. An event is acknowledged once it has been emitted. */
export function observe<Type extends EventType = EventType>(
  options: SubscribeOptions<Type>,
): Observable<ThreadlogEvent<Type>>;
/** Emits what `handler` gives for each event. Work that must not be lost belongs there: it is awaited and retried. */
export function observe<Type extends EventType, Result>(
  options: SubscribeOptions<Type>,
  handler: EventHandler<Type, Observable<Result> | Promise<Result> | Result>,
): Observable<Result>;
export function observe<Type extends EventType>(
  options: SubscribeOptions<Type>,
  handler?: EventHandler<Type>,
) {
  return new Observable<unknown>((observer) => {
    const opening = openSubscription(options, async (event, delivery) => {
      const value = handler ? await outcomeOf(handler(event, delivery)) : event;
      // Unsubscribing closes the subscription. An event that nobody saw is handed back.
      delivery.signal.throwIfAborted();
      observer.next(value);
    });
    opening.then(
      ({ close }) => observer.add(() => void close()),
      (error: unknown) => observer.error(error),
    );
  });
}
