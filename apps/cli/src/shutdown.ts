import { traceOf } from '@threadlog/log';
import type { Logger } from '@threadlog/service';
import { ECHO_MS } from './signal-echo';

/** Resolves at the first SIGINT or SIGTERM. A second one calls `onImpatience`. */
export function shutdownRequested(onImpatience: () => void = () => process.exit(1)): Promise<void> {
  return new Promise((resolve) => {
    let first: number | undefined;
    const onSignal = () => {
      first ??= performance.now();
      if (performance.now() - first > ECHO_MS) onImpatience();
      resolve();
    };
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, onSignal);
  });
}

/**
 * Logs the errors that nothing caught, without their text, which Node itself would print.
 * A process that runs tools lives on: one tool's timer or forgotten promise must not end every other thread.
 */
export function logStrayErrors(logger: Logger, { runsTools }: { runsTools: boolean }): void {
  process.on('unhandledRejection', (reason) => logger.error(`Unhandled rejection: ${traceOf(reason)}`));
  process.on('uncaughtException', (error) => {
    logger.error(`Uncaught exception: ${traceOf(error)}`);
    if (!runsTools) process.exit(1);
  });
}
