export { listDeadLetters, requestRetry } from './dead-letters';
export type { DeadLetter } from './dead-letters';
export { listSubscribers, removeSubscriber } from './positions';
export { Subscriber } from './subscriber';
