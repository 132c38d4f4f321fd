import type { EngineReply } from '../bus';
import type { Clock } from '../clock';
import type { Silence } from '../wire';

export const REPLY_TIMEOUT_MS = 1500;
/** Enough to outlast a leader election, and to get past a frozen engine to a live one. */
const TRIES = 7;
export const PATIENCE_MS = TRIES * REPLY_TIMEOUT_MS;

const reportsOutage = (reply: EngineReply) => 'refused' in reply && reply.refused === 'unavailable';

/** Asks again until some try is answered. `ask` is given the number of the try, from 1. */
export function firstReply(
  clock: Clock,
  ask: (thisTry: number) => Promise<EngineReply | Silence>,
): Promise<EngineReply | Silence> {
  return new Promise((resolve) => {
    let tries = 0;
    let cancelNextTry = () => {};
    const end = (outcome: EngineReply | Silence) => {
      cancelNextTry();
      resolve(outcome);
    };
    const hear = (answer: EngineReply | Silence, thisTry: number) => {
      if (answer === 'late') return;
      // An earlier try may have reached an engine that is gone by now.
      if (answer === 'absent') return end(tries === 1 ? 'absent' : 'late');
      // A late answer counts, or a command that is slow every time would never get through.
      // A late report of an outage does not, since a newer try may outlast it.
      const isOutdated = thisTry < tries && reportsOutage(answer);
      if (!isOutdated) end(answer);
    };
    const tryAgain = () => {
      if (tries === TRIES) return end('late');
      tries++;
      const thisTry = tries;
      cancelNextTry = clock.after(REPLY_TIMEOUT_MS, tryAgain);
      ask(thisTry).then(
        (answer) => hear(answer, thisTry),
        () => hear('absent', thisTry),
      );
    };
    tryAgain();
  });
}
