// Starts the whole desk on loopback: NATS and PostgreSQL, Threadlog's three services, and the shop with its page.
// Everything is kept in a temporary folder, which goes when it stops.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { build } from 'vite';
import { provideServers } from '../../dist/apps/cli/src/local-servers/index.js';
import { createShop } from './shop.mjs';

const here = import.meta.dirname;
const BIN = join(here, '../../dist/apps/cli/src/main.js');
const READY_WITHIN_MS = 90_000;
const secret = () => randomBytes(32).toString('hex');

const stopping = new AbortController();
const stopped = once(stopping.signal, 'abort');
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stopping.abort());

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Starts a service again when it is killed, as a cluster would. One that exits by itself has said why. */
async function keepRunning(service, env) {
  while (!stopping.signal.aborted) {
    const child = spawn(process.execPath, [BIN, service], { env, stdio: ['ignore', 'ignore', 'inherit'] });
    if (service === 'engine')
      console.log(`The engine is process ${child.pid}. Try \`kill -9 ${child.pid}\` at any point.`);
    const stop = () => child.kill();
    stopping.signal.addEventListener('abort', stop);
    const [code] = await once(child, 'exit');
    stopping.signal.removeEventListener('abort', stop);
    if (!code) continue;
    process.exitCode = 1;
    stopping.abort();
  }
}

async function untilReady(port) {
  const deadline = Date.now() + READY_WITHIN_MS;
  while (!stopping.signal.aborted && !(await fetch(`http://127.0.0.1:${port}/readyz`).catch(() => {}))?.ok) {
    if (Date.now() > deadline) throw new Error('Threadlog did not get ready.');
    await sleep(100);
  }
}

const dir = mkdtempSync(join(tmpdir(), 'threadlog-desk-'));
const pageDir = join(dir, 'page');
let [servers, shop, services] = [undefined, undefined, []];
try {
  const output = { outDir: pageDir, emptyOutDir: true };
  await build({ root: join(here, 'page'), configFile: false, logLevel: 'error', build: output });
  servers = await provideServers({ dataDir: join(dir, 'data'), env: {}, report: console.log });
  const ports = { projector: await freePort(), engine: await freePort(), gateway: await freePort() };
  const settings = {
    jwtSecret: secret(),
    shopKey: secret(),
    gatewayUrl: `http://127.0.0.1:${ports.gateway}`,
  };
  shop = createShop({ ...settings, pageDir });
  const deskUrl = await shop.listen({ host: '127.0.0.1', port: Number(process.env.PORT ?? 0) });
  const env = {
    ...process.env,
    HOST: '127.0.0.1',
    NATS_URL: servers.natsUrl,
    DATABASE_URL: servers.databaseUrl,
    THREADLOG_CONFIG: join(here, 'threadlog.config.mjs'),
    THREADLOG_CORS_ORIGINS: deskUrl,
    THREADLOG_JWT_SECRET: settings.jwtSecret,
    THREADLOG_JWT_TENANT_CLAIM: 'tenant',
    THREADLOG_LOG_LEVEL: 'warn',
    THREADLOG_TOKEN: secret(),
    THREADLOG_URL: settings.gatewayUrl,
    DESK_URL: deskUrl,
    SHOP_KEY: settings.shopKey,
  };
  services = Object.entries(ports).map(([service, PORT]) => keepRunning(service, { ...env, PORT }));
  for (const port of Object.values(ports)) await untilReady(port);
  if (!stopping.signal.aborted)
    console.log(
      `The desk is at ${deskUrl}. Open it in two tabs, as the customer and as the supervisor. Ctrl-C stops it.`,
    );
  await stopped;
} finally {
  stopping.abort();
  await Promise.all([...services, shop?.close()]);
  await servers?.stop();
  rmSync(dir, { recursive: true, force: true });
}
