import { setTimeout as sleep } from 'node:timers/promises';
import { ErrorCode, NatsError } from 'nats';
import { API_ERROR, apiErrorCode, isLogOutage, LogUnavailableError } from './errors';
import { limitBehind } from './limits';

export interface Patience {
  /** How long to keep trying. The default rides out a leader election. */
  patienceMs?: number;
}

const HOPELESS = new Set<string>([
  ErrorCode.ConnectionClosed,
  ErrorCode.ConnectionDraining,
  ErrorCode.MaxPayloadExceeded,
  ErrorCode.PermissionsViolation,
]);

/** Tries again through an outage. A refusal by one of the server's limits is thrown at once. */
export async function rideOutOutage<T>(
  what: string,
  attempt: () => Promise<T>,
  { patienceMs = 40_000 }: Patience = {},
): Promise<T> {
  const deadline = performance.now() + patienceMs;
  for (let pause = 10; ; pause = Math.min(pause * 2, 500)) {
    try {
      return await attempt();
    } catch (error) {
      if (!isLogOutage(error)) throw error;
      const limit = limitBehind(error);
      if (limit) throw limit;
      const hopeless =
        error instanceof NatsError &&
        (HOPELESS.has(error.code) || apiErrorCode(error) === API_ERROR.messageTooLarge);
      if (hopeless || performance.now() > deadline) throw new LogUnavailableError(what, error);
    }
    await sleep(pause);
  }
}
