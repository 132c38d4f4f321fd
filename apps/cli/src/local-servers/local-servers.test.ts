import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect, type JetStreamClient } from 'nats';
import { Client } from 'pg';
import { connectionOptions } from '@threadlog/log-nats';
import { startNatsCluster } from '../../../../test/support/nats-cluster';
import { startNats, startPostgres } from '../../../../test/support/own-servers';
import { provideServers } from '.';
import { natsConfig } from './nats-config';
import { identify } from './processes';

let dataDir: string;
let toStop: { stop(): Promise<void> }[];

beforeEach(() => {
  // Private, and with a space: neither may trouble a server, even one that runs as another user.
  dataDir = mkdtempSync(join(tmpdir(), 'threadlog servers-'));
  toStop = [];
});

afterEach(async () => {
  await Promise.all(toStop.map((server) => server.stop()));
  rmSync(dataDir, { recursive: true, force: true });
});

function stoppedAfterTest<T extends { stop(): Promise<void> }>(server: T): T {
  toStop.push(server);
  return server;
}

async function query(url: string, sql: string): Promise<unknown[]> {
  const client = new Client(url);
  try {
    await client.connect();
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

async function withJetStream<T>(url: string, work: (jetStream: JetStreamClient) => Promise<T>): Promise<T> {
  const connection = await connect(connectionOptions(url));
  return work(connection.jetstream()).finally(() => connection.close());
}

test('NATS keeps its data through a crash, on the same port', async () => {
  const nats = stoppedAfterTest(await startNats({ dataDir }));
  await withJetStream(nats.url, async (js) => (await js.views.kv('notes')).put('key', 'kept'));

  await nats.kill();
  await expect(connect(connectionOptions(nats.url))).rejects.toMatchObject({ code: 'CONNECTION_REFUSED' });
  await nats.start();

  const entry = await withJetStream(nats.url, async (js) => (await js.views.kv('notes')).get('key'));
  expect(entry?.string()).toBe('kept');
});

test('PostgreSQL keeps its data through a crash and a new owner, behind a private password', async () => {
  const first = stoppedAfterTest(await startPostgres({ dataDir }));
  await query(first.url, "CREATE TABLE notes AS SELECT 'żółw' AS note");
  await first.kill();
  await first.start();
  expect(await query(first.url, 'TABLE notes')).toEqual([{ note: 'żółw' }]);
  await first.stop();

  const { url } = stoppedAfterTest(await startPostgres({ dataDir }));
  const facts = `SELECT upper(note), current_database(), current_setting('max_connections') AS connections FROM notes`;
  expect(await query(url, facts)).toEqual([
    { upper: 'ŻÓŁW', current_database: 'threadlog', connections: '300' },
  ]);
  await expect(query(url.replace(/:\w+@/, ':wrong@'), 'SELECT')).rejects.toThrow(
    'password authentication failed',
  );
  expect(statSync(join(dataDir, 'password')).mode & 0o777).toBe(0o600);
  expect(statSync(dataDir).mode & 0o777).toBe(0o700);
});

test('a data directory in use is refused, and its server is left running', async () => {
  const nats = stoppedAfterTest(await startNats({ dataDir }));
  await expect(startNats({ dataDir })).rejects.toThrow(`is in use by process ${process.pid}`);
  await (await connect(connectionOptions(nats.url))).close();
});

test.each([
  { record: 'is stopped when the record names it', sameBirth: true, endedBy: 'SIGINT' },
  { record: 'is left alone when it only has the recorded pid', sameBirth: false, endedBy: 'SIGTERM' },
])('a running process $record', async ({ sameBirth, endedBy }) => {
  const leftover = spawn('sleep', ['600']);
  const exited = once(leftover, 'exit');
  try {
    const birth = sameBirth ? identify(leftover.pid!)?.birth : 'earlier';
    writeFileSync(join(dataDir, 'server.pid'), `${leftover.pid} ${birth}\n`);
    stoppedAfterTest(await startNats({ dataDir }));
  } finally {
    leftover.kill('SIGTERM');
  }
  expect(await exited).toEqual([null, endedBy]);
});

test('a failed start says why', async () => {
  const nats = stoppedAfterTest(await startNats({ dataDir }));
  await nats.stop();
  const squatter = createServer().listen(Number(new URL(nats.url).port), '127.0.0.1');
  await once(squatter, 'listening');
  try {
    await expect(nats.start()).rejects.toThrow(/server\.log ends:/);
    await expect(nats.start()).rejects.toThrow(/address already in use/);
  } finally {
    squatter.close();
  }
});

test('only the servers that the environment does not name are started', async () => {
  const env = { DATABASE_URL: 'postgres://given.invalid/threadlog' };
  const servers = stoppedAfterTest(await provideServers({ dataDir, env }));
  expect(servers.databaseUrl).toBe(env.DATABASE_URL);
  expect(readdirSync(dataDir)).toEqual(['nats']);
});

test('NATS is stopped again when PostgreSQL cannot start', async () => {
  mkdirSync(join(dataDir, 'postgres/cluster/data'), { recursive: true });
  writeFileSync(join(dataDir, 'postgres/cluster/data/PG_VERSION'), '15\n');
  await expect(provideServers({ dataDir, env: {} })).rejects.toThrow('password file');
  stoppedAfterTest(await startNats({ dataDir: join(dataDir, 'nats') }));
});

test('a cluster takes a replicated stream as soon as it has started', async () => {
  const members = (await startNatsCluster({ dataDir, size: 3 })).map(stoppedAfterTest);
  const { cluster } = await withJetStream(members[0]!.url, async (js) =>
    (await js.jetstreamManager()).streams.add({ name: 'NOTES', num_replicas: 3 }),
  );
  const holders = [cluster?.leader, ...(cluster?.replicas ?? []).map(({ name }) => name)];
  expect(holders.sort()).toEqual(members.map(({ name }) => name));
});

test.each([
  [9, false],
  [10, true],
])('NATS 2.%i is told to sync every write: %s', (minor, syncs) => {
  const config = natsConfig({
    host: '127.0.0.1',
    port: 4222,
    storeDir: '/data',
    version: { major: 2, minor },
  });
  expect(config.includes('sync_interval: always')).toBe(syncs);
});
