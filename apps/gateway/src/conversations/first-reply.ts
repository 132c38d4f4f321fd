import { Subscription } from 'rxjs';
import type { Observable } from 'rxjs';

export const REPLY_TIMEOUT_MS = 1500;
/** Enough to outlast a leader election, and to get past a frozen engine to a live one. */
const TRIES = 7;
export const PATIENCE_MS = TRIES * REPLY_TIMEOUT_MS;

/** `unheard` is for a command that no engine got. After a `silence`, one may still carry it out. */
export type Outcome<Reply> = { reply: Reply } | { failure: 'unheard' | 'silence' };

const reportsOutage = (reply: object) => 'refused' in reply && reply.refused === 'unavailable';

/** Asks again until some try is answered. `ask` is given the number of the try, from 1. */
export function firstReply<Reply extends object>(
  ask: (thisTry: number) => Observable<Reply>,
): Promise<Outcome<Reply>> {
  return new Promise((resolve) => {
    const waiting = new Subscription(() => clearInterval(timer));
    let tries = 0;
    const end = (outcome: Outcome<Reply>) => {
      waiting.unsubscribe();
      resolve(outcome);
    };
    const tryAgain = () => {
      if (tries === TRIES) return end({ failure: 'silence' });
      const thisTry = ++tries;
      const listening = ask(thisTry).subscribe({
        // A late answer counts, or a command that is slow every time would never get through.
        // A late report of an outage does not, since a newer try may outlast it.
        next: (reply) => (thisTry < tries && reportsOutage(reply)) || end({ reply }),
        error: () => end({ failure: tries === 1 ? 'unheard' : 'silence' }),
      });
      waiting.add(listening);
    };
    const timer = setInterval(tryAgain, REPLY_TIMEOUT_MS);
    tryAgain();
  });
}
