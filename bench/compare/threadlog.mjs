import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { mapValues } from 'es-toolkit';
import pg from 'pg';
import { sequenceOf } from '../../dist/libs/log/src/index.js';
import { NatsLog } from '../../dist/libs/log-nats/src/index.js';
import { Tokens } from '../../dist/libs/service/src/index.js';
import { post } from './chat-client.mjs';
import { pidsNamed } from './cpu.mjs';
import { until } from './drive.mjs';
import { STAY_WARM } from './rig.mjs';
import { question } from './workload/turns.mjs';

export const BIN = join(import.meta.dirname, '../../dist/apps/cli/src/main.js');
const USERS = 32;

// PostgreSQL delivers a notification at commit. The trigger's cost counts against Threadlog.
const NOTIFY_OF_REPLIES = `
  CREATE FUNCTION notify_reply() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM pg_notify('replies', NEW.conversation_id::text);
    RETURN NULL;
  END $$;
  CREATE TRIGGER notify_reply AFTER INSERT ON conversation_messages
    FOR EACH ROW WHEN (NEW.role = 'assistant') EXECUTE FUNCTION notify_reply();
  LISTEN replies`;

/** Runs a `threadlog` command until the rig ends, and resolves with its first log line that has `message`. */
export async function startCommand(rig, command, env, message) {
  const profile = process.env.PROFILE_DIR
    ? ['--cpu-prof', `--cpu-prof-name=${command[0]}.cpuprofile`, `--cpu-prof-dir=${process.env.PROFILE_DIR}`]
    : [];
  const child = spawn(process.execPath, [...STAY_WARM, ...profile, BIN, ...command], {
    env,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exited = once(child, 'exit');
  const stop = () => child.kill() && exited;
  rig.atEnd(stop);
  const logged = await new Promise((resolve, reject) => {
    exited.then(() => reject(new Error(`threadlog ${command[0]} exited.`)));
    createInterface(child.stderr).on('line', (line) => {
      if (line.includes(`"${message}"`)) resolve(JSON.parse(line));
      else if (!line.includes('"level":"info"')) console.error(line);
    });
  });
  return { ...logged, pid: child.pid, stop };
}

/** Resolves when the service is ready. */
export async function startService(rig, name, env) {
  const service = await startCommand(rig, [name], env, 'Listening');
  await until(async () => (await fetch(`${service.url}/readyz`)).ok);
  return service;
}

export async function connectTo(rig, connectionString) {
  const database = new pg.Client({ connectionString });
  await database.connect();
  rig.atEnd(() => database.end());
  return database;
}

export async function hasProjected(database, sequence) {
  const { rowCount } = await database.query('SELECT FROM threadlog_checkpoints WHERE sequence >= $1', [
    sequence,
  ]);
  return rowCount > 0;
}

/** The three services, each in its own process, on an empty namespace and database. Their users take chats in turn. */
export async function startThreadlog(rig, ownEnv) {
  const env = {
    NATS_URL: rig.natsUrl,
    DATABASE_URL: await rig.newDatabase(),
    MODEL_URL: rig.modelUrl,
    PORT: '0',
    THREADLOG_CONFIG: join(import.meta.dirname, 'threadlog.config.mjs'),
    THREADLOG_NAMESPACE: `bench_${randomUUID().slice(0, 8)}`,
    THREADLOG_RATE_LIMIT: '0',
    THREADLOG_TOKEN: randomUUID(),
    ...ownEnv,
  };
  const services = {};
  for (const name of ['projector', 'engine', 'gateway']) services[name] = await startService(rig, name, env);
  const log = await NatsLog.open({ natsUrl: env.NATS_URL, namespace: env.THREADLOG_NAMESPACE, replicas: 1 });
  rig.atEnd(() => log.close());
  const database = await connectTo(rig, env.DATABASE_URL);

  const users = [];
  while (users.length < USERS) {
    const { token } = await new Tokens(log).create(`user-${users.length}`, false);
    users.push({ authorization: `Bearer ${token}`, 'content-type': 'application/json' });
  }
  let chats = 0;
  const nextUser = () => users[chats++ % USERS];
  const { url } = services.gateway;
  return {
    env,
    services,
    log,
    database,
    // A service that is started again has a new process.
    get pids() {
      return { ...mapValues(services, ({ pid }) => [pid]), NATS: pidsNamed('nats-server') };
    },
    route: (agent) => ({ url: `${url}/api/ai-sdk/chat`, headers: nextUser(), agent }),
    newUnreadChat: unreadChats(url, nextUser, database),
    caughtUp: () => caughtUp(log, database),
  };
}

/** Resolves when the rows are written, and the engines' consumer has delivered every event. */
async function caughtUp(log, database) {
  const { manager, names } = log.broker;
  const { end } = await log.info();
  await until(() => hasProjected(database, sequenceOf(end)));
  await until(async () => (await manager.consumers.info(names.stream, 'engines')).num_pending === 0);
}

/** With nobody listening, a turn lasts from the request to the committed rows. */
function unreadChats(url, nextUser, database) {
  const waiting = new Map();
  database.on('notification', ({ payload }) => waiting.get(payload)?.());
  let listening;
  return async (agent, kind) => {
    await (listening ??= database.query(NOTIFY_OF_REPLIES));
    const headers = nextUser();
    const { id } = await (await post(`${url}/api/chat/thread/new`, headers, {})).json();
    let turns = 0;
    return async () => {
      const committed = new Promise((resolve, reject) => {
        const timeout = setTimeout(() => reject(new Error('A turn did not complete.')), 60_000);
        waiting.set(id, () => resolve(clearTimeout(timeout)));
      });
      const message = { thread_id: id, content: question(kind, ++turns), agent };
      await (await post(`${url}/api/chat/send`, headers, message)).dump();
      await committed.finally(() => waiting.delete(id));
    };
  };
}
