import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { OUTCOMES } from '@threadlog/testing/replay';
import type { ReplayVerdict, ReplayedTurn } from '@threadlog/testing/replay';
import { addTotals, NO_TOTALS } from '@threadlog/events';
import type { Totals } from '@threadlog/events';

export interface ReplaySummary {
  counts: Record<ReplayVerdict, number>;
  /** Chosen turns that have no outcome. */
  not_replayed: number;
  stopped_by: 'interrupt' | 'max_cost' | 'error' | null;
  before: Totals;
  after: Totals;
  /** With the turns that were abandoned. */
  spent_usd: string | null;
}

/** The replayed turns. They wait in a file, so that memory holds only a few numbers for each. */
export class Results {
  readonly counts: ReplaySummary['counts'] = { same: 0, text_changed: 0, calls_changed: 0, failed: 0 };
  before = NO_TOTALS;
  after = NO_TOTALS;
  private readonly entries: { rank: number; place: number; position: number; bytes: number }[] = [];
  private readonly file: number;
  private size = 0;

  constructor() {
    const path = join(tmpdir(), `threadlog-replay-${randomUUID()}`);
    this.file = openSync(path, 'wx+', 0o600);
    // It holds users' words, and without a name it is gone however the process ends.
    rmSync(path);
  }

  get count(): number {
    return this.entries.length;
  }

  add(turn: ReplayedTurn, place: number): void {
    const data = Buffer.from(JSON.stringify(turn));
    writeFileSync(this.file, data);
    this.entries.push({
      rank: OUTCOMES.indexOf(turn.outcome),
      place,
      position: this.size,
      bytes: data.length,
    });
    this.size += data.length;
    this.counts[turn.outcome]++;
    this.before = addTotals(this.before, turn.before);
    this.after = addTotals(this.after, turn.after);
  }

  /** The changed ones first. */
  *turns(limit = Infinity): Generator<ReplayedTurn> {
    this.entries.sort((a, b) => a.rank - b.rank || a.place - b.place);
    for (const { position, bytes } of this.entries.slice(0, limit)) {
      const data = Buffer.alloc(bytes);
      readSync(this.file, data, { position });
      yield JSON.parse(data.toString()) as ReplayedTurn;
    }
  }

  close(): void {
    closeSync(this.file);
  }
}
