import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from './error-text';

const CHECK_TIMEOUT_MS = 1500;

/** What a process needs in order to do its job. A check passes unless it throws or hangs. */
export class Readiness {
  private readonly checks = new Map<string, () => unknown>();

  require(name: string, check: () => unknown): void {
    this.checks.set(name, check);
  }

  async report(): Promise<{ ready: boolean; checks: Record<string, string> }> {
    const results = await Promise.all(
      [...this.checks].map(async ([name, check]) => {
        const outcome = Promise.resolve()
          .then(check)
          .then(() => 'ok', messageOf);
        return [
          name,
          await Promise.race([outcome, sleep(CHECK_TIMEOUT_MS, 'no answer', { ref: false })]),
        ] as const;
      }),
    );
    return { ready: results.every(([, result]) => result === 'ok'), checks: Object.fromEntries(results) };
  }
}
