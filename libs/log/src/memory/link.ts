import { within } from '../clock';
import type { Clock } from '../clock';
import { LogUnavailableError } from '../errors';
import type { Ids } from '../ids';
import { REQUEST_TIMEOUT_MS } from '../log';

/** What a message is, for a link that loses or repeats only some kinds. */
export type Cargo = 'acknowledgement' | 'request' | 'wake-up';

/**
 * The way between one client and a server in memory. It may delay, lose and repeat messages, but keeps their order in
 * each direction, as a connection does. A message is the function to call when it arrives.
 */
export interface Link {
  /** False while the server knows that this client is gone. */
  readonly isUp: boolean;
  toServer(arrive: () => void): void;
  toClient(arrive: () => void, cargo?: Cargo): void;
}

/** As over a network, nothing arrives before its sender has gone on. */
const soon = (arrive: () => void) => void Promise.resolve().then(arrive);

export const FAULTLESS_LINK: Link = { isUp: true, toServer: soon, toClient: soon };

/** One client's end of a link. */
export interface LinkEnd {
  link: Link;
  clock: Clock;
  ids: Ids;
}

/** Runs `work` at the server and brings its result back. It throws if either message is lost. */
export async function request<T>({ link, clock }: LinkEnd, work: () => T, cargo?: Cargo): Promise<T> {
  const answer = new Promise<{ result: T }>((resolve) =>
    link.toServer(() => {
      const result = work();
      link.toClient(() => resolve({ result }), cargo);
    }),
  );
  const answered = await within(clock, REQUEST_TIMEOUT_MS, answer);
  if (!answered) throw new LogUnavailableError('The log did not answer.');
  return answered.result;
}
