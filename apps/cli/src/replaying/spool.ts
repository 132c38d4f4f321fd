import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A list of JSON values that is kept in a file, since it may not fit in memory. */
export class Spool<Item> {
  /** Where each item begins, and then where the last one ends. */
  private readonly positions = [0];
  private readonly file: number;

  constructor() {
    const path = join(tmpdir(), `threadlog-replay-${randomUUID()}`);
    this.file = openSync(path, 'wx+', 0o600);
    // It holds users' words, and without a name it is gone however the process ends.
    rmSync(path);
  }

  /** Gives the item's index. */
  add(item: Item): number {
    const data = Buffer.from(JSON.stringify(item));
    writeFileSync(this.file, data);
    this.positions.push((this.positions.at(-1) ?? 0) + data.length);
    return this.positions.length - 2;
  }

  get(index: number): Item {
    const [position = 0, end = 0] = this.positions.slice(index, index + 2);
    const data = Buffer.alloc(end - position);
    readSync(this.file, data, { position });
    return JSON.parse(data.toString()) as Item;
  }

  close(): void {
    closeSync(this.file);
  }
}
