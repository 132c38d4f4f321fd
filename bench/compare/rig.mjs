import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { provideServers } from '../../dist/apps/cli/src/local-servers/index.js';

/**
 * For every side's processes. V8 empties the heap of one that is idle, and drops most of its optimised code.
 * A side that has waited for its turn would be measured while it warms up again.
 */
export const STAY_WARM = ['--no-memory-reducer'];

export async function query(connectionString, text, values) {
  const client = new pg.Client({ connectionString });
  await client.connect();
  return client
    .query(text, values)
    .then(({ rows }) => rows)
    .finally(() => client.end());
}

/** Runs a module that serves HTTP in a process of its own, until the rig ends. Its first message is its URL. */
export async function startProcess({ atEnd }, module, settings = {}) {
  const env = { ...process.env, LANGSMITH_TRACING: 'false', LANGCHAIN_TRACING_V2: 'false' };
  const child = fork(join(import.meta.dirname, module), [JSON.stringify(settings)], {
    env,
    execArgv: STAY_WARM,
    stdio: ['ignore', 2, 2, 'ipc'],
  });
  const closed = once(child, 'close');
  atEnd(() => child.kill('SIGKILL') && closed);
  const [url] = await Promise.race([once(child, 'message'), closed.then(() => [])]);
  if (url === undefined) throw new Error(`${module} did not start.`);
  return { url, pid: child.pid };
}

/** The servers and the model that every side shares. They are the run's own, and are thrown away. */
export async function withRig(work) {
  const endings = [];
  const atEnd = (end) => endings.unshift(end);
  const dataDir = mkdtempSync(join(tmpdir(), 'threadlog-bench-'));
  atEnd(() => rmSync(dataDir, { recursive: true, force: true }));
  try {
    const servers = await provideServers({ dataDir, env: {}, report: () => {} });
    atEnd(() => servers.stop());
    const model = await startProcess({ atEnd }, 'model/server.mjs');
    let databases = 0;
    const newDatabase = async () => {
      const name = `bench${++databases}`;
      await query(servers.databaseUrl, `CREATE DATABASE ${name}`);
      return Object.assign(new URL(servers.databaseUrl), { pathname: name }).href;
    };
    return await work({ natsUrl: servers.natsUrl, modelUrl: model.url, dataDir, newDatabase, atEnd });
  } finally {
    for (const end of endings) await end();
  }
}
