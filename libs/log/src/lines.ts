import { Semaphore } from 'async-mutex';

/** A semaphore for each key, which is kept only while it is in use. Work for one key waits for none of another's. */
export class Lines {
  private readonly byKey = new Map<string, Semaphore>();

  constructor(
    private readonly atOnce = 1,
    private readonly whenCancelled?: Error,
  ) {}

  /** Waits for a place, and gives the function that leaves it. */
  async enter(key: string): Promise<() => void> {
    const line = this.byKey.get(key) ?? new Semaphore(this.atOnce, this.whenCancelled);
    this.byKey.set(key, line);
    const [, release] = await line.acquire();
    return () => {
      release();
      if (line.getValue() === this.atOnce) this.byKey.delete(key);
    };
  }

  async run<T>(key: string, work: () => Promise<T>): Promise<T> {
    const leave = await this.enter(key);
    try {
      return await work();
    } finally {
      leave();
    }
  }

  /** Fails all that wait. */
  cancel(): void {
    for (const line of this.byKey.values()) line.cancel();
  }
}
