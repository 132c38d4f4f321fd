import { setTimeout as sleep } from 'node:timers/promises';
import type { Registry } from 'prom-client';
import type { NatsLog } from '@threadlog/log-nats';
import {
  eventsBetween,
  keepRunning,
  LOG_START,
  messageOf,
  sequenceOf,
  systemClock,
  within,
} from '@threadlog/log';
import type { Logger } from '@threadlog/service';
import type { Cursor } from '@threadlog/log';
import { LogMismatchError, prepareTables, readCheckpoint, resumePoint } from './checkpoint';
import type { WorkingClient } from './clients';
import { CheckpointCommit, CheckpointMovedError } from './commit';
import { connectDatabase } from './database';
import { gathered } from './gather';
import { joinInstances, sessionName, tryLock } from './instances';
import { projectorMetrics } from './metrics';
import type { ProjectorMetrics } from './metrics';
import type { Projection, Sql } from './projection';
import { configure } from './session-settings';

/** PostgreSQL ends the session of an instance that is frozen for this long, which frees its lock for a standby. */
const FROZEN_AFTER = '10s';
const STANDBY_POLL_MS = 500;
const STOP_PATIENCE_MS = 5000;

/** Keeps one projection up to date. Of several instances one is active, and the others stand by. */
export class Projector {
  private status: 'active' | 'standby' | { failure: string } = { failure: 'starting' };
  private cursor?: Cursor;
  private client?: WorkingClient;
  /** The last write failed, so getting as far as trying it again does not make the projector ready. */
  private isStuck = false;
  private readonly stopping = new AbortController();
  private ended = Promise.resolve();
  private readonly metrics: ProjectorMetrics;

  constructor(
    private readonly projection: Projection,
    private readonly log: NatsLog,
    private readonly databaseUrl: string,
    private readonly logger: Logger,
    registry: Registry,
  ) {
    this.metrics = projectorMetrics(registry, projection.name, () => this.lag());
  }

  start(): void {
    this.ended = keepRunning(this.logger, this.stopping.signal, () => this.pass());
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await within(systemClock, STOP_PATIENCE_MS, this.ended);
  }

  assertWorking(): void {
    if (typeof this.status !== 'string') throw new Error(this.status.failure);
    if (this.client?.isSilent) throw new Error('PostgreSQL does not answer');
  }

  private async lag(): Promise<number | undefined> {
    if (this.cursor === undefined || !this.log.isConnected) return undefined;
    const { end } = await this.log.info();
    return eventsBetween(this.cursor, end);
  }

  private async pass(): Promise<void> {
    const { name } = this.projection;
    let client: WorkingClient | undefined;
    try {
      client = await connectDatabase(this.databaseUrl, sessionName(name, 'standby'), {
        pipeline: true,
      });
      this.client = client;
      client.on('error', (error) => (this.status = { failure: error.message }));
      await endWhenIdle(client, FROZEN_AFTER);
      await joinInstances(client, name);
      await this.standBy(client);
      if (!this.stopping.signal.aborted) await this.project(client);
    } catch (error) {
      this.status = { failure: messageOf(error) };
      this.metrics.failed(error instanceof LogMismatchError ? 'halt' : 'outage');
      throw error;
    } finally {
      await client?.end();
    }
  }

  private async standBy(sql: Sql): Promise<void> {
    const { name } = this.projection;
    while (!this.stopping.signal.aborted) {
      if (await tryLock(sql, name)) return;
      const checkpoint = await readCheckpoint(sql, name);
      this.cursor = checkpoint?.cursor;
      this.status = checkpoint?.halted ? { failure: checkpoint.halted } : 'standby';
      await sleep(STANDBY_POLL_MS);
    }
  }

  private async project(sql: Sql): Promise<void> {
    // Migrations run on a connection of their own, while this one is idle.
    await endWhenIdle(sql, '0');
    await prepareTables(sql, this.projection, 'project');
    await endWhenIdle(sql, FROZEN_AFTER);
    const { name, sessionSettings } = this.projection;
    await configure(sql, { ...sessionSettings, application_name: sessionName(name, 'active') });
    const active = new AbortController();
    const background = this.projection.workInBackground?.(active.signal);
    try {
      while (!this.stopping.signal.aborted) await this.followFromCheckpoint(sql);
    } finally {
      active.abort();
      await background;
    }
  }

  /** Returns when the checkpoint is changed from outside, as by a rebuild: what the writer remembers is stale. */
  private async followFromCheckpoint(sql: Sql): Promise<void> {
    const { name } = this.projection;
    const place = await resumePoint(sql, this.projection, this.log);
    this.cursor = place.cursor;
    if (!this.isStuck) this.becomeActive();

    const write = this.projection.createWriter();
    const batches = this.log.follow({ after: place.cursor, signal: this.stopping.signal });
    for await (const { entries: batch, readAhead } of gathered(batches)) {
      if (batch.length === 0) {
        // This also keeps the session alive.
        const stored = await readCheckpoint(sql, name);
        if (stored?.cursor !== place.cursor || stored.generation !== place.generation) return;
      }
      for await (const entries of this.log.withWholeData(batch)) {
        const last = entries.at(-1);
        if (!last) continue;
        const commit = new CheckpointCommit(sql, { name, from: place, to: last });
        try {
          await write(entries, commit, readAhead);
          await commit.finish();
        } catch (error) {
          if (error instanceof CheckpointMovedError) return;
          this.isStuck = true;
          throw error;
        }
        place.cursor = last.cursor;
        this.cursor = last.cursor;
        this.metrics.projected(entries.length);
      }
      if (this.isStuck) this.becomeActive();
    }
  }

  private becomeActive(): void {
    this.isStuck = false;
    this.status = 'active';
    this.logger.info(
      { projection: this.projection.name, sequence: sequenceOf(this.cursor ?? LOG_START) },
      'Projecting',
    );
  }
}

function endWhenIdle(sql: Sql, after: string): Promise<void> {
  return configure(sql, { idle_session_timeout: after, idle_in_transaction_session_timeout: after });
}
