import { sortBy } from 'es-toolkit/array';
import { isWantedCase } from '@threadlog/testing/replay';
import type { TurnFilter, WrittenCase } from '@threadlog/testing/replay';
import { Spool } from './spool';

/** The cases that a filter lets through. Its `limit` is known to be met only at the end, so they wait in a file. */
export class ChosenCases<Case extends WrittenCase> {
  private readonly spool = new Spool<Case>();
  private readonly entries: { index: number; line: number; time: number }[] = [];

  constructor(private readonly filter: TurnFilter) {}

  get count(): number {
    return Math.min(this.entries.length, this.filter.limit ?? Infinity);
  }

  /** Says whether the filter lets it through. */
  offer(given: Case, line = 0): boolean {
    if (!isWantedCase(this.filter, given)) return false;
    this.entries.push({ index: this.spool.add(given), line, time: given.time ? Date.parse(given.time) : 0 });
    return true;
  }

  /** In the order in which they came. */
  *[Symbol.iterator](): Generator<{ given: Case; line: number }> {
    const newest = sortBy(this.entries, ['time']).slice(this.entries.length - this.count);
    for (const { index, line } of sortBy(newest, ['index'])) yield { given: this.spool.get(index), line };
  }

  close(): void {
    this.spool.close();
  }
}
