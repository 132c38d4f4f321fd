import { rideOutOutage } from '@threadlog/log-nats';
import type { Cursor, LogEntry, LogInfo } from '@threadlog/log';
import type { NatsLog } from '@threadlog/log-nats';
import { isUuid } from '@threadlog/events';
import { eventsBetween, hasReached, isAfter, LOG_START } from '@threadlog/log';
import { createCopies } from './catalog';
import type { TablePair } from './catalog';
import { mismatch } from './checkpoint';
import type { Checkpoint } from './checkpoint';
import { withinTransaction } from './commit';
import { MAX_SCOPE } from './differences';
import { TryAgainError } from './projection';
import type { BatchWriter, Projection, Sql } from './projection';
import { withSettings } from './session-settings';

export type ReplayProgress = (done: number, total: number) => void;

/** A projection's writer at work on private copies of its tables. */
export class TableReplay {
  cursor = LOG_START;
  /** While set, it collects the conversations that the replay passes. It is unset when they are too many. */
  touched?: Set<string>;
  private write: BatchWriter;
  private isInTransaction = false;
  private logEnd = LOG_START;

  private constructor(
    private readonly sql: Sql,
    private readonly projection: Projection,
    private readonly log: NatsLog,
    readonly logIdentity: string,
    readonly tables: TablePair[],
    private readonly onProgress: ReplayProgress,
  ) {
    this.write = projection.createWriter();
  }

  static async begin(sql: Sql, projection: Projection, log: NatsLog, onProgress: ReplayProgress) {
    // If the path names pg_temp late, unqualified names would reach the live tables.
    await sql.query(`SET temp_buffers = '64MB'; SET jit = off;
      SELECT set_config('search_path', 'pg_temp, ' || current_setting('search_path'), false)`);
    const { identity } = await log.info();
    return new TableReplay(sql, projection, log, identity, await createCopies(sql, projection), onProgress);
  }

  async logInfo(): Promise<LogInfo> {
    const info = await rideOutOutage('read the log', () => this.log.info());
    this.logEnd = info.end;
    if (info.identity === this.logIdentity && hasReached(info.end, this.cursor)) return info;
    throw new Error('The log was replaced during the replay. Nothing was changed; run this again.');
  }

  /** Why a checkpoint is no place in this log, if it is not. */
  async problemWith(checkpoint: Checkpoint | undefined): Promise<string | undefined> {
    return checkpoint && mismatch(checkpoint, await this.logInfo(), this.log);
  }

  /** If `work` throws, the session must end. */
  async transaction<T>(isolation: string, work: () => Promise<T>): Promise<T> {
    await this.sql.query(`BEGIN ISOLATION LEVEL ${isolation}`);
    this.isInTransaction = true;
    const result = await work();
    await this.sql.query('COMMIT');
    this.isInTransaction = false;
    return result;
  }

  /** Nothing analyses temporary tables by itself, and a comparison needs good plans. */
  async analyse(): Promise<void> {
    const keys = ({ key, conversationColumn }: TablePair) => new Set(key.concat(conversationColumn ?? []));
    await this.sql.query(
      `ANALYZE ${this.tables.map((table) => `${table.copy} (${[...keys(table)].join()})`).join()}`,
    );
  }

  /** Projects the events up to a cursor, and none after it. */
  async advanceTo(target: Cursor): Promise<void> {
    if (hasReached(this.cursor, target)) return;
    // The writer's settings would not suit a comparison of whole tables, so they last only this long.
    await withSettings(this.sql, this.projection.sessionSettings ?? {}, () =>
      this.readThroughOutages(target),
    );
  }

  private async readThroughOutages(target: Cursor): Promise<void> {
    while (!hasReached(this.cursor, target)) {
      await rideOutOutage('replay the log', async () => {
        const from = this.cursor;
        // If some events were read, start the retry deadline again.
        await this.read(target).catch((error: unknown) => {
          if (this.cursor === from) throw error;
        });
      });
    }
  }

  private async read(target: Cursor): Promise<void> {
    for await (const batch of this.log.follow({ after: this.cursor })) {
      for await (const entries of this.log.withWholeData(
        batch.filter(({ cursor }) => !isAfter(cursor, target)),
      )) {
        await this.project(entries);
        this.noteTouched(entries);
        this.cursor = entries.at(-1)?.cursor ?? this.cursor;
        this.onProgress(eventsBetween(LOG_START, this.cursor), eventsBetween(LOG_START, this.logEnd));
      }
      // The event at the target may have been erased.
      if (hasReached(batch.at(-1)?.cursor ?? target, target)) break;
    }
    this.cursor = target;
  }

  private noteTouched(entries: readonly LogEntry[]): void {
    if (!this.touched) return;
    for (const { conversationId } of entries) if (isUuid(conversationId)) this.touched.add(conversationId);
    if (this.touched.size > MAX_SCOPE) this.touched = undefined;
  }

  private async project(entries: readonly LogEntry[]): Promise<void> {
    const [begin, commit, rollBack] = this.isInTransaction
      ? ['SAVEPOINT batch', 'RELEASE batch', 'ROLLBACK TO batch']
      : ['BEGIN', 'COMMIT', 'ROLLBACK'];
    await this.sql.query(begin);
    try {
      await this.write(entries, withinTransaction(this.sql));
    } catch (error) {
      await this.sql.query(rollBack);
      this.write = this.projection.createWriter();
      if (error instanceof TryAgainError) return this.project(entries);
      throw error;
    }
    await this.sql.query(commit);
  }
}
