// Apart from the other arguments, so that a client command does not load NATS.
import { InvalidArgumentError } from 'commander';
import { isSubscriberName } from '@threadlog/event-log';

export function subscriberName(text: string): string {
  if (isSubscriberName(text)) return text;
  throw new InvalidArgumentError('It must be 1 to 64 lower-case letters, digits, "-" and "_".');
}
