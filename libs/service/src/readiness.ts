import { mapValuesAsync } from 'es-toolkit/object';
import { messageOf, systemClock, within } from '@threadlog/log';

const CHECK_TIMEOUT_MS = 1500;

/** What a process needs in order to do its job. A check passes unless it throws or hangs. */
export class Readiness {
  private readonly checks = new Map<string, () => unknown>();

  require(name: string, check: () => unknown): void {
    this.checks.set(name, check);
  }

  async report(): Promise<{ ready: boolean; checks: Record<string, string> }> {
    const checks = await mapValuesAsync(Object.fromEntries(this.checks), async (check) => {
      const outcome = Promise.resolve()
        .then(check)
        .then(() => 'ok', messageOf);
      return (await within(systemClock, CHECK_TIMEOUT_MS, outcome)) ?? 'no answer';
    });
    return { ready: Object.values(checks).every((result) => result === 'ok'), checks };
  }
}
