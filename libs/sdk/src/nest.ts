import { BaseRpcContext, Server } from '@nestjs/microservices';
import type { CustomTransportStrategy } from '@nestjs/microservices';
import { EVENT_TYPES } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { openSubscription, outcomeOf } from './subscribing/open';
import type { Delivery, EventWithOutput, SubscribeOptions, Subscription } from './subscribing/types';

/** The types are those of the application's `@EventPattern`s. */
export type ThreadlogTransportOptions = Omit<SubscribeOptions, 'types'>;

/** What `@Ctx()` gives. */
export class ThreadlogContext extends BaseRpcContext<[Delivery]> implements Delivery {
  get attempt(): number {
    return this.args[0].attempt;
  }

  get signal(): AbortSignal {
    return this.args[0].signal;
  }

  readOutput(event: EventWithOutput): Promise<string> {
    return this.args[0].readOutput(event);
  }
}

/** Delivers events to `@EventPattern('<type>')` handlers, and acknowledges each when all of them have finished. */
export class ThreadlogTransport extends Server implements CustomTransportStrategy {
  /** For `@EventPattern(type, ThreadlogTransport.id)`, in an application that has other transports too. */
  static readonly id = Symbol('threadlog');
  override transportId = ThreadlogTransport.id;
  private subscription?: Promise<Subscription>;

  constructor(private readonly options: ThreadlogTransportOptions) {
    super();
  }

  async listen(callback: (error?: unknown) => void): Promise<void> {
    try {
      this.subscription = this.open();
      await this.subscription;
    } catch (error) {
      return callback(error);
    }
    callback();
  }

  async close(): Promise<void> {
    await (await this.subscription?.catch(() => undefined))?.close();
  }

  on(): never {
    throw new Error('ThreadlogTransport emits no status events. Pass onError in its options.');
  }

  unwrap(): never {
    throw new Error('ThreadlogTransport does not expose its connection.');
  }

  private async open(): Promise<Subscription> {
    const patterns = [...this.messageHandlers].flatMap(([name, { isEventHandler }]) =>
      isEventHandler ? name : [],
    );
    const types = EVENT_TYPES.filter((type) => patterns.includes(type));
    if (types.length === 0) {
      throw new Error(`No @EventPattern names a Threadlog event. The types are: ${EVENT_TYPES.join(', ')}.`);
    }
    for (const pattern of patterns.filter((name) => !types.some((type) => type === name))) {
      this.logger.warn(
        `@EventPattern('${pattern}') names no Threadlog event, so this transport never calls it.`,
      );
    }
    const onError = (error: Error) => void this.logger.error(error.message);
    return openSubscription({ onError, ...this.options, types }, (event, delivery) =>
      this.dispatch(event, new ThreadlogContext([delivery])),
    );
  }

  /** Nest's own `handleEvent` does not wait for an observable, which is also how it reports a handler's throw. */
  private dispatch(event: ThreadlogEvent, context: ThreadlogContext): Promise<unknown> {
    const handler = this.messageHandlers.get(event.type);
    return new Promise((resolve, reject) =>
      this.onProcessingStartHook(this.transportId, context, () =>
        outcomeOf(handler?.(event, context))
          .finally(() => this.onProcessingEndHook?.(this.transportId, context))
          .then(resolve, reject),
      ),
    );
  }
}
