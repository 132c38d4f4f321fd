import { existsSync, readFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { keepFromOthers } from './private-files';

const ROTATE_AT_BYTES = 10 * 1024 * 1024;
const TAIL_LINES = 15;

/** The part of a server's log file that one run writes. */
export class ServerLog {
  readonly path: string;
  private readonly offset: number;

  constructor(dataDir: string) {
    this.path = join(dataDir, 'server.log');
    keepFromOthers(this.path);
    if (this.size() > ROTATE_AT_BYTES) renameSync(this.path, `${this.path}.old`);
    this.offset = this.size();
  }

  text(): string {
    return existsSync(this.path) ? readFileSync(this.path).toString('utf8', this.offset) : '';
  }

  failure(what: string, cause?: unknown): Error {
    const tail = this.text().trimEnd().split('\n').slice(-TAIL_LINES).join('\n');
    return new Error(`${what}. Correct what its log reports, then start again. ${this.path} ends:\n${tail}`, {
      cause,
    });
  }

  private size(): number {
    return statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
  }
}
