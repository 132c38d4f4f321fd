import { say } from '../output';
import { ECHO_MS } from '../signal-echo';
import type { Screen } from './screen';

export const GOES_ON = 'The thread goes on: see `threadlog history`, or end it with `threadlog stop`.';

interface Interruptible {
  screen?: Screen;
  mayOfferStop: () => boolean;
  stop: () => Promise<unknown>;
  /** Aborts when the turn has ended. */
  signal: AbortSignal;
}

/** At Ctrl-C, offers to stop the turn. Any answer but yes, or a second Ctrl-C, leaves it running and exits. */
export function offerStopOnInterrupt({ screen, mayOfferStop, stop, signal }: Interruptible): void {
  let firstAt: number | undefined;
  const leave = () => {
    screen?.endLine();
    say(GOES_ON);
    process.exit(1);
  };
  const offer = async () => {
    screen?.putQuestionAside();
    const answer = await screen?.ask('', 'Stop the turn? [y]es, [n]o: ', { yes: true, no: false }, signal);
    if (answer?.choice) await stop();
    else if (!signal.aborted) leave();
  };
  process.on('SIGINT', () => {
    if (firstAt !== undefined) return performance.now() - firstAt > ECHO_MS ? leave() : undefined;
    if (!mayOfferStop()) return leave();
    firstAt = performance.now();
    offer().catch((error: Error) => {
      say(`Cannot stop it: ${error.message}`);
      leave();
    });
  });
}
