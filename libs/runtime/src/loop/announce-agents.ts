import { LogFullError, logText, retryThroughOutage } from '@threadlog/log';
import type { LimitWaiter } from './limit-waiter';
import type { Ports } from './ports';

/** Only engines have the config, and the gateway lists its agents. A full log delays this, and not the start. */
export async function announceAgents(
  { agents, log, clock, logger }: Ports,
  limits: LimitWaiter,
): Promise<void> {
  const offered = { names: [...agents.rules.agents.keys()], default: agents.rules.defaultAgent };
  const announce = () => retryThroughOutage(() => log.state.put('agents', offered), {}, clock);
  await announce().catch((error: unknown) => {
    if (!(error instanceof LogFullError)) throw error;
    limits.retry(announce).catch((later: unknown) => logger.warn(logText(later)));
  });
}
