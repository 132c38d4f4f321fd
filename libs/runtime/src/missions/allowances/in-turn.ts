import { Semaphore } from 'async-mutex';

/** Runs the work for one key in turn, so many at once. Work for another key waits for none of it. */
export class InTurn {
  private readonly lines = new Map<string, { turns: Semaphore; length: number }>();

  constructor(private readonly atOnce = 1) {}

  async run<T>(key: string, work: () => Promise<T>): Promise<T> {
    const line = this.lines.get(key) ?? { turns: new Semaphore(this.atOnce), length: 0 };
    this.lines.set(key, line);
    line.length++;
    try {
      return await line.turns.runExclusive(work);
    } finally {
      line.length--;
      if (line.length === 0) this.lines.delete(key);
    }
  }
}
