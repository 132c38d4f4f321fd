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

/** Heap, indexes and TOAST of every table. */
export async function tableBytes(databaseUrl) {
  const sum =
    "SELECT sum(pg_total_relation_size(oid))::float8 AS bytes FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace";
  return (await query(databaseUrl, sum))[0].bytes;
}

/** Runs a module in a process of its own. `answer` gives its next message, after sending it one if given. */
export function startProcess(module, options) {
  const env = { ...process.env, LANGSMITH_TRACING: 'false', LANGCHAIN_TRACING_V2: 'false' };
  const child = fork(join(import.meta.dirname, module), [JSON.stringify(options)], {
    env,
    execArgv: STAY_WARM,
    stdio: ['ignore', 2, 2, 'ipc'],
  });
  const closed = once(child, 'close');
  return {
    async answer(question) {
      if (question !== undefined) child.send(question);
      const [message] = await Promise.race([once(child, 'message'), closed.then(() => [])]);
      if (message === undefined) throw new Error(`${module} gave no result.`);
      return message;
    },
    stop() {
      child.kill('SIGKILL');
      return closed;
    },
  };
}

/** Gives the one message that a module sends. */
export function inProcessOfItsOwn(module, options) {
  const { answer, stop } = startProcess(module, options);
  return answer().finally(stop);
}

/** The servers and the model that every side shares. They are the run's own, and are thrown away. */
export async function withRig(work) {
  const dataDir = mkdtempSync(join(tmpdir(), 'threadlog-bench-'));
  const servers = await provideServers({ dataDir, env: {}, report: () => {} });
  const model = fork(join(import.meta.dirname, 'model-server.mjs'), { execArgv: STAY_WARM });
  let databases = 0;
  const newDatabase = async () => {
    const name = `bench${++databases}`;
    await query(servers.databaseUrl, `CREATE DATABASE ${name}`);
    return Object.assign(new URL(servers.databaseUrl), { pathname: name }).href;
  };
  try {
    const [modelUrl] = await once(model, 'message');
    return await work({ natsUrl: servers.natsUrl, modelUrl, newDatabase });
  } finally {
    model.kill();
    await servers.stop();
    rmSync(dataDir, { recursive: true, force: true });
  }
}
