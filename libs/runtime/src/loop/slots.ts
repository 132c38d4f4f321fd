import { Mutex } from 'async-mutex';
import type { Ports } from './ports';

/** A thread taken over this often may be what kills engines, or may only have run beside the one that does. */
const SUSPECT_AFTER_TAKEOVERS = 3;

/** Bounds how many threads this engine runs at once. A freed slot goes to the waiting user who holds the fewest. */
export class Slots {
  private free: number;
  private readonly held = new Map<string, number>();
  /** Users in the order in which they began to wait or were last served, each with their requests in order. */
  private readonly waiting = new Map<string, (() => void)[]>();
  private readonly suspects = new Mutex();

  constructor(private readonly ports: Ports) {
    this.free = ports.agents.settings.concurrency;
  }

  /** Suspects run one at a time, so that the next crash counts against only one of them. Returns the release. */
  async acquire(userId: string, takeovers: number): Promise<() => void> {
    const releaseSuspects = takeovers >= SUSPECT_AFTER_TAKEOVERS ? await this.suspects.acquire() : undefined;
    await new Promise<void>((grant) => {
      const requests = this.waiting.get(userId) ?? [];
      requests.push(grant);
      this.waiting.set(userId, requests);
      this.grantFreeSlot();
    });
    return () => {
      this.changeHeld(userId, -1);
      releaseSuspects?.();
      this.grantFreeSlot();
    };
  }

  private grantFreeSlot(): void {
    const userId = this.free > 0 ? this.nextUser() : undefined;
    if (userId === undefined) return;
    const requests = this.waiting.get(userId) ?? [];
    const grant = requests.shift();
    this.waiting.delete(userId);
    if (requests.length > 0) this.waiting.set(userId, requests);
    this.changeHeld(userId, 1);
    grant?.();
  }

  private nextUser(): string | undefined {
    let next: string | undefined;
    let fewest = Infinity;
    for (const userId of this.waiting.keys()) {
      const held = this.held.get(userId) ?? 0;
      if (held === 0) return userId;
      if (held < fewest) [next, fewest] = [userId, held];
    }
    return next;
  }

  private changeHeld(userId: string, change: 1 | -1): void {
    const held = (this.held.get(userId) ?? 0) + change;
    if (held > 0) this.held.set(userId, held);
    else this.held.delete(userId);
    this.free -= change;
    this.ports.metrics.slotsChanged(change);
  }
}
