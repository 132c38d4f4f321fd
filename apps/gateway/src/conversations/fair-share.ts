import { minBy } from 'es-toolkit/array';

export interface ShareLimits {
  places: number;
  placesEach: number;
  patienceMs: number;
}

interface Holder {
  held: number;
  /** Oldest first. Each lets one piece of work begin. */
  waiting: Set<() => void>;
}

export class NoPlaceError extends Error {
  override name = 'NoPlaceError';
}

/** Shares a few places among holders. A freed place goes to the one that holds the fewest, and among those in turn. */
export class FairShare<Key> {
  private taken = 0;
  /** Those that hold or wait. */
  private readonly holders = new Map<Key, Holder>();
  /** Those that wait, with the one that was served longest ago first. */
  private readonly line = new Set<Holder>();

  constructor(private readonly limits: ShareLimits) {}

  /** How much of a holder's work is under way or waiting. */
  demandOf(key: Key): number {
    const holder = this.holders.get(key);
    return holder ? holder.held + holder.waiting.size : 0;
  }

  /** Throws NoPlaceError if no place comes in time. `work` must not ask for a second place. */
  async run<Result>(key: Key, work: () => Promise<Result>): Promise<Result> {
    const holder = this.holders.get(key) ?? { held: 0, waiting: new Set() };
    this.holders.set(key, holder);
    try {
      await this.take(holder);
      try {
        return await work();
      } finally {
        this.release(holder);
      }
    } finally {
      if (this.demandOf(key) === 0) this.holders.delete(key);
    }
  }

  private take(holder: Holder): Promise<void> {
    return new Promise((resolve, reject) => {
      const { patienceMs } = this.limits;
      const leaveLine = () => {
        clearTimeout(timer);
        holder.waiting.delete(begin);
        if (holder.waiting.size === 0) this.line.delete(holder);
      };
      const begin = () => {
        leaveLine();
        resolve();
      };
      const timer = setTimeout(() => {
        leaveLine();
        reject(new NoPlaceError(`none came free in ${patienceMs} ms`));
      }, patienceMs);
      holder.waiting.add(begin);
      this.line.add(holder);
      this.giveOutPlace();
    });
  }

  private release(holder: Holder): void {
    holder.held--;
    this.taken--;
    this.giveOutPlace();
  }

  /** Each arrival and each release makes room for at most one more. */
  private giveOutPlace(): void {
    if (this.taken === this.limits.places) return;
    const next = minBy([...this.line], ({ held }) => held);
    if (!next || next.held === this.limits.placesEach) return;
    next.held++;
    this.taken++;
    this.line.delete(next);
    this.line.add(next);
    const [begin] = next.waiting;
    begin?.();
  }
}
