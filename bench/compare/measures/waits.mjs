// What else a user waits for. Each is timed on a small installation, and again once it has grown.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { mapValues } from 'es-toolkit';
import { request } from 'undici';
import { subscribe } from '../../../dist/libs/sdk/src/index.js';
import { newChat } from '../chat-client.mjs';
import { withCpu } from '../cpu.mjs';
import { converse, median, timed, until } from '../drive.mjs';
import { BIN, connectTo, hasProjected, startCommand, startService, startThreadlog } from '../threadlog.mjs';
import { wordOfRank } from '../workload/made-up.mjs';
import { KINDS } from '../workload/turns.mjs';
import { footprint } from './footprint.mjs';

/** The turns of the whole installation, and of the one conversation that is read. */
const SIZES = { small: { inAll: 128, inConversation: 4 }, large: { inAll: 2560, inConversation: 200 } };
const READS = { warmUp: 20, measured: 30 };
const CLIENTS = 32;

function grow(threadlog, turns) {
  return converse({
    clients: CLIENTS,
    newConversation: () => newChat(threadlog.route('capped'), 'filler'),
    turnsEach: KINDS.filler.turnsEach,
    goesOn: (done) => done < turns / CLIENTS,
  });
}

async function conversationOf(threadlog, turns) {
  const [route, chatId] = [threadlog.route('capped'), randomUUID()];
  const nextTurn = newChat(route, 'filler', chatId);
  for (let done = 0; done < turns; done++) await nextTurn();
  await threadlog.caughtUp();
  const [{ id }] = JSON.parse(await get(threadlog, '/api/conversations?limit=1', route.headers)).items;
  return { id, chatId, headers: route.headers, nextTurn };
}

async function get({ services }, path, headers) {
  const { statusCode, body } = await request(services.gateway.url + path, { headers });
  const text = await body.text();
  if (statusCode !== 200) throw new Error(`${path}: ${statusCode} ${text}`);
  return text;
}

async function readTimes(threadlog, { id, chatId, headers }) {
  const admin = { authorization: `Bearer ${threadlog.env.THREADLOG_TOKEN}` };
  const reads = {
    'A history page': () => [`/api/chat/history?thread_id=${id}`, headers],
    "A conversation's state": () => [`/api/conversations/${id}/state`, headers],
    "useChat's /messages": () => [`/api/ai-sdk/chat/${chatId}/messages`, headers],
    'The list of chats': () => ['/api/conversations?limit=20', headers],
    "A search of one's own chats": (read) => [
      `/api/conversations?limit=20&q=${wordOfRank(read ** 2)}`,
      headers,
    ],
    "An admin's search of all chats": (read) => [
      `/api/conversations?limit=20&q=${wordOfRank(read ** 2)}`,
      admin,
    ],
    "A user's stats": () => ['/api/stats', headers],
    "An admin's stats": () => ['/api/stats', admin],
  };
  const figures = {};
  for (const [name, requestOf] of Object.entries(reads)) {
    const times = [];
    while (times.length < READS.warmUp + READS.measured)
      times.push(await timed(() => get(threadlog, ...requestOf(times.length))));
    figures[`${name}, median ms`] = median(times.slice(READS.warmUp));
  }
  return figures;
}

async function startUpTimes(rig, { services, env }, conversation) {
  const figures = {};
  for (const name of ['projector', 'engine']) {
    await services[name].stop();
    figures[`Start of the ${name}, ms`] = await timed(async () => {
      services[name] = await startService(rig, name, env);
    });
  }
  let another;
  figures['Start of a gateway, ms'] = await timed(async () => {
    another = await startService(rig, 'gateway', env);
  });
  await another.stop();
  figures["The new engine's first turn, ms"] = (await conversation.nextTurn()).ms;
  return figures;
}

async function exportTime({ env }, { id }) {
  const run = () => promisify(execFile)(process.execPath, [BIN, 'export', id], { env, maxBuffer: 2 ** 28 });
  return { 'threadlog export, ms': await timed(run) };
}

async function subscriberRate({ env }, events) {
  let seen = 0;
  const options = { name: `bench-${events}`, natsUrl: env.NATS_URL, namespace: env.THREADLOG_NAMESPACE };
  let subscription;
  const ms = await timed(async () => {
    subscription = await subscribe(options, () => void seen++);
    await until(() => seen >= events);
  });
  await subscription.close();
  return { 'A subscriber on the backlog, events/s': (events * 1000) / ms };
}

async function traceRate(rig, { env, database }) {
  const [{ turns }] = (await database.query('SELECT count(*)::int AS turns FROM turns')).rows;
  const traces = new Set();
  const receiver = createServer(async (incoming, response) => {
    const [{ scopeSpans }] = (await json(incoming)).resourceSpans;
    for (const { traceId } of scopeSpans[0].spans) traces.add(traceId);
    response.setHeader('content-type', 'application/json').end('{}');
  }).listen(0, '127.0.0.1');
  await once(receiver, 'listening');
  rig.atEnd(() => receiver.close());
  const otlp = {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${receiver.address().port}`,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
  };
  const command = ['otel', '--from', 'beginning', '--name', `otel-${turns}`];
  const exporter = await startCommand(rig, command, { ...env, ...otlp }, 'Exporting traces');
  const ms = await timed(() => until(() => traces.size >= turns));
  await exporter.stop();
  return { 'The trace exporter on the backlog, turns/s': (turns * 1000) / ms };
}

/** From the moment that its tables are there. */
async function projectorRate(rig, { env }, events) {
  const DATABASE_URL = await rig.newDatabase();
  const database = await connectTo(rig, DATABASE_URL);
  const projector = await startService(rig, 'projector', { ...env, DATABASE_URL });
  const ms = await timed(() => until(() => hasProjected(database, events)));
  await projector.stop();
  return { 'The projector on the backlog, events/s': (events * 1000) / ms };
}

/** A second gateway takes no request but one stream, of a conversation that has no part in the load. */
async function growWithBystander(rig, threadlog, turns) {
  const { id, headers } = await conversationOf(threadlog, 1);
  const gateway = await startService(rig, 'gateway', threadlog.env);
  const stream = await request(`${gateway.url}/api/conversations/${id}/events`, { headers });
  stream.body.on('error', () => {}).resume();
  const { cpu } = await withCpu({ pids: { gateway: [gateway.pid] } }, () => grow(threadlog, turns));
  await gateway.stop();
  return { "A gateway with one quiet stream, ms of CPU for another's turn": cpu.gateway };
}

export async function waits(rig) {
  const threadlog = await startThreadlog(rig);
  const bySize = {};
  let turns = 0;
  for (const [size, { inAll, inConversation }] of Object.entries(SIZES)) {
    const bystander = await growWithBystander(rig, threadlog, inAll - turns);
    turns = inAll;
    const conversation = await conversationOf(threadlog, inConversation);
    // Autovacuum would do this within a minute, at a moment of its own.
    await threadlog.database.query('VACUUM ANALYZE');
    const { events } = await threadlog.log.info();
    bySize[size] = {
      ...(await readTimes(threadlog, conversation)),
      ...(await exportTime(threadlog, conversation)),
      ...(await subscriberRate(threadlog, events)),
      ...(await traceRate(rig, threadlog)),
      ...(await projectorRate(rig, threadlog, events)),
      ...(await footprint(threadlog)),
      ...bystander,
      ...(await startUpTimes(rig, threadlog, conversation)),
    };
  }
  return Object.keys(bySize.small).map((title) => ({
    title,
    figures: mapValues(bySize, (own) => own[title]),
  }));
}
