// Times `threadlog rebuild` and `verify` on logs of several sizes, and takes their peak memory.
//   node bench/rebuild.mjs [--events 100000,1000000]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import pg from 'pg';
import { NatsLog } from '../dist/libs/log-nats/src/index.js';
import { provideServers } from '../dist/apps/cli/src/local-servers/index.js';
import { fillLog } from './support/fill-log.mjs';
import { measureCommand } from './support/measure-command.mjs';

const { values } = parseArgs({ options: { events: { type: 'string', default: '100000,1000000' } } });
const sizes = values.events
  .split(',')
  .map(Number)
  .sort((a, b) => a - b);

const dataDir = mkdtempSync(join(tmpdir(), 'threadlog-bench-'));
const servers = await provideServers({ dataDir, env: {} });
const admin = new pg.Pool({ connectionString: servers.databaseUrl });
const log = await NatsLog.open({ natsUrl: servers.natsUrl, namespace: 'threadlog', replicas: 1 });
try {
  let turns = 0;
  const firstTimes = new Map();
  for (const size of sizes) {
    turns += (await fillLog(log, { events: size - (await log.info()).events })).turns;
    const { events } = await log.info();
    const database = `rebuild_${size}`;
    await admin.query(`CREATE DATABASE ${database}`);
    const env = {
      NATS_URL: servers.natsUrl,
      DATABASE_URL: Object.assign(new URL(servers.databaseUrl), { pathname: database }).href,
    };
    for (const [command, tables] of [
      ['rebuild', 'empty'],
      ['rebuild', 'full'],
      ['verify', 'full'],
    ]) {
      const { result, seconds, peak_mb } = await measureCommand([command], { env });
      const added = result.tables.turns.missing;
      if (added !== (tables === 'empty' ? turns : 0))
        throw new Error(`${added} of ${turns} turns were missing.`);
      if (!firstTimes.has(command + tables)) firstTimes.set(command + tables, seconds);
      const times_smallest = Number((seconds / firstTimes.get(command + tables)).toFixed(1));
      console.log(JSON.stringify({ command, tables, events, seconds, times_smallest, peak_mb }));
    }
  }
} finally {
  await Promise.all([log.close(), admin.end()]);
  await servers.stop();
  rmSync(dataDir, { recursive: true, force: true });
}
