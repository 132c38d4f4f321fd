import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { Pool } from 'undici';
import { NatsLog } from '../../dist/libs/log-nats/src/index.js';
import { query, STAY_WARM } from './rig.mjs';
import { MESSAGE } from './turn.mjs';

const BIN = join(import.meta.dirname, '../../dist/apps/cli/src/main.js');
const BARE = join(import.meta.dirname, 'bare/main.mjs');
const TURN_TIMEOUT_MS = 60_000;

// PostgreSQL delivers a notification at commit. The trigger's cost counts against Threadlog.
const NOTIFY_OF_REPLIES = `
  CREATE FUNCTION notify_reply() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM pg_notify('replies', NEW.conversation_id || ' ' || extract(epoch FROM NEW.created_at) * 1000);
    RETURN NULL;
  END $$;
  CREATE TRIGGER notify_reply AFTER INSERT ON conversation_messages
    FOR EACH ROW WHEN (NEW.role = 'assistant') EXECUTE FUNCTION notify_reply();
  LISTEN replies`;

export async function startService(name, env, program = BIN) {
  const profile = process.env.PROFILE_DIR
    ? ['--cpu-prof', `--cpu-prof-name=${name}.cpuprofile`, `--cpu-prof-dir=${process.env.PROFILE_DIR}`]
    : [];
  const child = spawn(process.execPath, [...STAY_WARM, ...profile, program, name], {
    env,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exited = once(child, 'exit');
  const url = await new Promise((resolve, reject) => {
    exited.then(() => reject(new Error(`The ${name} exited.`)));
    createInterface(child.stderr).on('line', (line) => {
      if (line.includes('"Listening"')) resolve(JSON.parse(line).url);
      else if (!line.includes('"level":"info"')) console.error(line);
    });
  });
  const metric = async (metricName) =>
    Number(new RegExp(`^${metricName} (.*)`, 'm').exec(await (await fetch(`${url}/metrics`)).text())[1]);
  return { url, pid: child.pid, metric, stop: () => child.kill() && exited };
}

/** Resolves when the engines' consumer has delivered every event. */
async function wakeUpsDelivered({ broker: { manager, names } }) {
  while ((await manager.consumers.info(names.stream, 'engines')).num_pending > 0) await sleep(10);
}

export async function withLog({ NATS_URL: natsUrl, THREADLOG_NAMESPACE: namespace }, work) {
  const log = await NatsLog.open({ natsUrl, namespace, replicas: 1 });
  return work(log).finally(() => log.close());
}

export const logInfo = (env) => withLog(env, (log) => log.info());

/** The three services with default settings, each in its own process, on an empty namespace and database. */
export const withThreadlog = (rig, work) => withServices(rig, BIN, {}, work);

/** The same for the bare pipeline, whose events are copies of those of a real turn. */
export async function withBarePipeline(rig, work) {
  const events = await withThreadlog(rig, async ({ side, env }) => {
    const { newConversation, turn } = side('http');
    const conversation = await newConversation();
    await turn(conversation);
    return (await withLog(env, (log) => log.read(conversation))).map(({ event }) => event);
  });
  return withServices(rig, BARE, { RECORDED_EVENTS: JSON.stringify(events) }, work);
}

async function withServices(rig, program, ownEnv, work) {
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
  const others = [];
  const startAnother = async (name) => others[others.push(await startService(name, env)) - 1];
  const listener = new pg.Client({ connectionString: env.DATABASE_URL });
  let http;
  try {
    for (const name of ['projector', 'engine', 'gateway'])
      services[name] = await startService(name, env, program);
    for (let tries = 0; tries < 200 && !(await fetch(`${services.gateway.url}/readyz`)).ok; tries++)
      await sleep(50);
    await listener.connect();
    await listener.query(NOTIFY_OF_REPLIES);
    http = new Pool(services.gateway.url);
    return await withLog(env, (log) =>
      work({
        env,
        services,
        startAnother,
        ...client(http, listener, env, log),
        sql: (text, values) => query(env.DATABASE_URL, text, values),
      }),
    );
  } finally {
    await Promise.all([
      http?.close(),
      listener.end(),
      ...[...Object.values(services), ...others].map((service) => service.stop()),
    ]);
  }
}

function client(http, listener, env, log) {
  const headers = { authorization: `Bearer ${env.THREADLOG_TOKEN}`, 'content-type': 'application/json' };
  const request = async (method, path, body) => {
    const response = await http.request({ method, path, headers, body: body && JSON.stringify(body) });
    if (response.statusCode >= 300)
      throw new Error(`${path}: ${response.statusCode} ${await response.body.text()}`);
    return response.body.json();
  };
  const waiting = new Map();
  listener.on('notification', ({ payload }) => {
    const [conversation, completedAt] = payload.split(' ');
    waiting.get(conversation)?.(Date.now() - Number(completedAt));
  });

  /** A turn lasts from the request to the committed rows. It gives the ms from ThreadCompleted to those. */
  const turn = (conversation, agent) =>
    new Promise((resolve, reject) => {
      const timeout = setTimeout(() => reject(new Error('A turn did not complete.')), TURN_TIMEOUT_MS);
      waiting.set(conversation, (delay) => {
        clearTimeout(timeout);
        waiting.delete(conversation);
        resolve(delay);
      });
      request('POST', '/api/chat/send', { thread_id: conversation, content: MESSAGE, agent }).catch(reject);
    });
  const newConversation = async () => (await request('POST', '/api/chat/thread/new')).id;
  return {
    request,
    headers,
    side: (agent) => ({
      newConversation,
      turn: (conversation) => turn(conversation, agent),
      caughtUp: () => wakeUpsDelivered(log),
    }),
  };
}
