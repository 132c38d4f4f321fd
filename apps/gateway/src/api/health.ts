import { Injectable } from '@nestjs/common';
import { withTimeout } from 'es-toolkit/promise';
import { LRUCache } from 'lru-cache';
import type { Shape } from '@threadlog/api';
import { NatsLog } from '@threadlog/log-nats';
import { asSql, HISTORY, logStatus } from '@threadlog/history';
import { countInstances } from '@threadlog/projection';
import { Engines } from '../conversations/engines';
import { Tables } from '../conversations/tables';

type Report = Shape<'Health'>;

/** However many ask, the services are checked about once in this time. */
const FRESH_MS = 500;
/** Longer than the tables wait for the projector, and than two questions to the engines take. */
const CHECK_MS = 3500;

/** Undefined if the check fails or hangs. */
const checked = <Result>(check: () => Promise<Result>) => withTimeout(check, CHECK_MS).catch(() => undefined);

/** Whether each service that this gateway depends on works. */
@Injectable()
export class Health {
  private readonly reports = new LRUCache<'last', Report>({
    max: 1,
    ttl: FRESH_MS,
    fetchMethod: () => this.check(),
  });

  constructor(
    private readonly log: NatsLog,
    private readonly engines: Engines,
    private readonly tables: Tables,
  ) {}

  report(): Promise<Report> {
    return this.reports.forceFetch('last');
  }

  private async check(): Promise<Report> {
    const reading = checked(async () => this.log.isConnected && logStatus(this.log));
    const [log, projectors, engines, hasCaughtUp] = await Promise.all([
      reading,
      checked(() => this.tables.read((db) => countInstances(asSql(db), HISTORY))),
      this.log.isConnected && checked(() => this.engines.count()),
      reading.then((read) => read && checked(() => this.tables.reachCursor(read.end).then(() => true))),
    ]);
    const database = projectors ? 'up' : 'down';
    if (!log) return { log: 'down', engines: 'unknown', database, history: 'unknown' };
    const history = projectors?.active && hasCaughtUp ? 'current' : 'behind';
    return {
      log: log.full ? 'full' : 'up',
      engines: engines ? 'up' : 'down',
      database,
      history: projectors ? history : 'unknown',
      held: log.held,
    };
  }
}
