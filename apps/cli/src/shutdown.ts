import { messageOf } from '@threadlog/service';
import type { Logger } from '@threadlog/service';

/** npm passes on the Ctrl-C that the terminal has already sent, so only a later signal is a second one. */
const ECHO_MS = 1000;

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

/** A promise that one tool forgot to await must not end every other thread. */
export function surviveStrayRejections(logger: Logger): void {
  process.on('unhandledRejection', (reason) => logger.error(`Unhandled rejection: ${messageOf(reason)}`));
}
