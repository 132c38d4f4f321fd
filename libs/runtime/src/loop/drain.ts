import { within } from '@threadlog/log';
import type { ConversationRunner } from './conversation-runner';
import type { Ports } from './ports';

/** For a call's result to be stored, once its tool's time is over. */
const STORE_PATIENCE_MS = 10_000;
const RELEASE_PATIENCE_MS = 3000;

/**
 * Waits for the runners to end: for `drainMs`, or without it until every running tool has run out of its own time.
 * Returns how many results were dropped, of tools that no other engine may run again.
 */
export async function drainRunners(
  running: { runner: ConversationRunner; ended: Promise<void> }[],
  drainMs: number | undefined,
  { clock, logger }: Pick<Ports, 'clock' | 'logger'>,
): Promise<number> {
  const began = clock.elapsed();
  const allEnded = Promise.all(running.map(({ ended }) => ended)).then(() => true);
  const toolRuns = () => running.flatMap(({ runner }) => runner.toolRuns);
  // A call that was being admitted may start its tool after the drain has begun, and progress moves a timeout.
  const lastTimeout = () => toolRuns().reduce((last, { timesOutAt }) => Math.max(last, timesOutAt), began);
  const msLeft = () =>
    (drainMs === undefined ? lastTimeout() + STORE_PATIENCE_MS : began + drainMs) - clock.elapsed();

  for (const { runner } of running) runner.drain();
  let hasEnded;
  do hasEnded = await within(clock, Math.min(msLeft(), STORE_PATIENCE_MS), allEnded);
  while (!hasEnded && msLeft() > 0);

  const unfinished = toolRuns().filter(({ isSafeToCut }) => !isSafeToCut());
  for (const { runner } of running) runner.abort();
  await within(clock, RELEASE_PATIENCE_MS, allEnded);
  const dropped = unfinished.filter(({ isStored }) => !isStored);
  const cause = drainMs === undefined ? 'the log did not take it in time' : `drainMs (${drainMs}) is over`;
  for (const { ids } of dropped)
    logger.error(ids, `Stopping without a call's result, since ${cause}. It will end as outcome_unknown.`);
  return dropped.length;
}
