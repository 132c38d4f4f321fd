export type { EventData, EventType, ThreadlogEvent } from '@threadlog/events';
export { observe } from './subscribing/observe';
export { subscribe } from './subscribing/subscribe';
export type {
  Delivery,
  EventHandler,
  EventStream,
  SubscribeOptions,
  Subscription,
} from './subscribing/types';
