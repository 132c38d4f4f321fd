// Opens many event streams on one gateway, and takes its extra memory and the consumers that they leave behind.
//   node bench/streams.mjs [--streams 1000] [--users 100]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { get } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { NatsLog } from '../dist/libs/log-nats/src/index.js';
import { provideServers } from '../dist/apps/cli/src/local-servers/index.js';
import { Tokens } from '../dist/libs/service/src/index.js';
import { fillLog } from './support/fill-log.mjs';

const BIN = join(import.meta.dirname, '../dist/apps/cli/src/main.js');
const LIMIT_MB = 200;
const TURNS = 5;
const EVENTS_PER_CONVERSATION = 1 + 11 * TURNS;

const options = { streams: { type: 'string', default: '1000' }, users: { type: 'string', default: '100' } };
const { values } = parseArgs({ options });
const [streams, users] = [Number(values.streams), Number(values.users)];

async function waitFor(check, timeoutMs) {
  const deadline = Date.now() + timeoutMs;
  while (!(await check()) && Date.now() < deadline) await sleep(50);
}

async function openStream(url, token) {
  const request = get(`${url}/api/chat/events`, { headers: { authorization: `Bearer ${token}` } });
  const [response] = await once(request, 'response');
  if (response.statusCode !== 200) throw new Error(`A stream was refused with ${response.statusCode}.`);
  const stream = { replies: 0, close: () => request.destroy() };
  createInterface(response)
    .on('line', (line) => (stream.replies += Number(line === 'event: response')))
    .on('error', () => {});
  return stream;
}

const dataDir = mkdtempSync(join(tmpdir(), 'threadlog-bench-'));
const servers = await provideServers({ dataDir, env: {} });
const log = await NatsLog.open({ natsUrl: servers.natsUrl, namespace: 'threadlog', replicas: 1 });
const env = {
  NATS_URL: servers.natsUrl,
  DATABASE_URL: servers.databaseUrl,
  PORT: '0',
  THREADLOG_TOKEN: 'bench',
  THREADLOG_USER_STREAMS: String(streams),
  THREADLOG_MAX_STREAMS: String(streams),
};
const gateway = spawn(process.execPath, [BIN, 'gateway'], { env });
try {
  let url;
  for await (const line of createInterface(gateway.stderr))
    if ((url = /"url":"([^"]+)"/.exec(line)?.[1])) break;
  const residentMb = async () => {
    const metrics = await (await fetch(`${url}/metrics`)).text();
    return Math.round(Number(/^process_resident_memory_bytes (\d+)/m.exec(metrics)[1]) / 1e6);
  };
  const { manager, names } = log.broker;
  const consumers = async () => (await manager.streams.info(names.stream)).state.consumer_count;
  const tokens = [];
  for (let user = 0; user < users; user++)
    tokens.push((await new Tokens(log).create(`user-${user}`, false)).token);

  const before = { mb: await residentMb(), consumers: await consumers() };
  const open = [];
  for (let index = 0; index < streams; index++) open.push(await openStream(url, tokens[index % users]));
  const idleMb = await residentMb();
  // One conversation for each user, so that every stream carries the same turns.
  await fillLog(log, { events: users * EVENTS_PER_CONVERSATION, inFlight: users, turnsEach: TURNS, users });
  const served = () => open.filter(({ replies }) => replies === TURNS).length;
  await waitFor(() => served() === streams, 60_000);
  const busy = { mb: await residentMb(), consumers: await consumers() };
  for (const stream of open) stream.close();
  await waitFor(async () => (await consumers()) === before.consumers, 5000);

  const result = {
    streams,
    streams_with_every_reply: served(),
    before_mb: before.mb,
    extra_mb_idle: idleMb - before.mb,
    extra_mb_after_turns: busy.mb - before.mb,
    extra_consumers_open: busy.consumers - before.consumers,
    consumers_left: (await consumers()) - before.consumers,
  };
  console.log(JSON.stringify(result));
  const isMet =
    served() === streams && Math.max(idleMb, busy.mb) - before.mb < LIMIT_MB && result.consumers_left === 0;
  process.exitCode = isMet ? 0 : 1;
} finally {
  gateway.kill();
  await once(gateway, 'exit');
  await log.close();
  await servers.stop();
  rmSync(dataDir, { recursive: true, force: true });
}
