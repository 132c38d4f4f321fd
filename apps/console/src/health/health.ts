import { isEqual } from 'es-toolkit/predicate';
import { GatewayClient } from '@threadlog/api/client';
import { Observable, useObserved } from '../ui/observable';
import { conditionAfter, UNCHECKED } from './outages';

const BETWEEN_CHECKS_MS = 2000;
/** The gateway's own checks give up before this. */
const CHECK_TIMEOUT_MS = 6000;

/** The one source of what the console believes about the services. */
export const health = new Observable(UNCHECKED);

export const useHealth = () => useObserved(health);

/** Checks for as long as the page is open. The route needs no token. */
export async function watchHealth(): Promise<never> {
  const client = new GatewayClient({ url: location.origin, token: '', timeoutMs: CHECK_TIMEOUT_MS });
  let wake = () => {};
  // A browser slows a hidden tab's timers.
  document.addEventListener('visibilitychange', () => wake());
  for (;;) {
    const report = await client.health().catch(() => undefined);
    const condition = conditionAfter(health.get(), report);
    if (!isEqual(condition, health.get())) health.set(condition);
    await new Promise<void>((resolve) => {
      wake = resolve;
      setTimeout(resolve, BETWEEN_CHECKS_MS);
    });
  }
}
