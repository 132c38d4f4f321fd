// Apart from the other arguments, so that a client command does not load NATS.
import { InvalidArgumentError } from 'commander';
import { isPlainName } from '@threadlog/log-nats';

export function subscriberName(text: string): string {
  if (isPlainName(text)) return text;
  throw new InvalidArgumentError('It must be 1 to 64 lower-case letters, digits, "-" and "_".');
}
