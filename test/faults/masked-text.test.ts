import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { attachment } from '../support/files';
import { startOwnNats } from '../support/operations';
import { startPostgres } from '../support/own-servers';
import { openStream } from '../support/sse';
import { scratchDir, Stack } from '../support/stack';
import { chatOn } from '../support/use-chat';
import { call } from '../support/world';

const MARKER = `secret${randomUUID().slice(0, 8)}`;
const CONTROL = `plain${randomUUID().slice(0, 8)}`;

const postgresDir = scratchDir();
const stack = new Stack();
const judged = [];
let nats, postgres;

beforeAll(async () => {
  [nats, postgres] = await Promise.all([startOwnNats(), startPostgres({ dataDir: postgresDir })]);
  const extra = `
    const mask = (text) => text.replace(/secret\\w+/g, '[masked]');
    const count = (hook) => fetch(world + '/tool', { method: 'POST', body: JSON.stringify({ name: 'count', args: { hook } }) });
    config.agents.default.hooks = {
      async onMessage({ content }) {
        await count('onMessage');
        if (content.startsWith('Fail')) throw new Error(content);
        return content.startsWith('Block') ? { block: 'No.' } : { content: mask(content) };
      },
      onResult: ({ output }) => ({ output: mask(output) }),
      onReply: ({ text }) => ({ text: mask(text) }),
    };`;
  const servers = { ...nats.servers, databaseUrl: postgres.url };
  await stack.start({ servers, config: { tools: { lookup: {} }, extra } });
  stack.world.handlers.count = ({ hook }) => judged.push(hook);
  stack.world.handlers.lookup = ({ size }) => `${'x'.repeat(size)} ${MARKER}`;
}, 120_000);

afterAll(async () => {
  await stack.stop();
  await Promise.all([nats.stop(), postgres.stop()]);
  rmSync(postgresDir, { recursive: true, force: true });
});

const postgresFilesWith = (text) =>
  readdirSync(postgresDir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .filter((entry) => readFileSync(join(entry.parentPath, entry.name)).includes(text));

/** Scripts the turn for the text as the model will get it, and gives it as the user types it. */
function typed(words, steps = ['Noted.']) {
  stack.world.script(steps, `${words} [masked]`);
  return `${words} ${MARKER}`;
}

test('what hooks have masked is in no file of NATS or PostgreSQL, no request and no stream, by any route', async () => {
  const thread = await stack.newThread();
  const send = (content, fields, options) =>
    stack.ok('POST', '/api/chat/send', { thread_id: thread, content, ...fields }, options);
  const stream = await openStream(stack.gateway, `/api/conversations/${thread}/events?live=true`);

  const lookups = [call('lookup', { size: 1 }), call('lookup', { size: 200_000 })];
  const first = typed(CONTROL, [lookups, { reasoning: `I have ${MARKER}.`, text: `It is ${MARKER}.` }]);
  const keyed = { headers: { 'idempotency-key': 'first' } };
  const ids = [await send(first, {}, keyed), await send(first, {}, keyed)].map((sent) => sent.message_id);
  await send(typed('With a file'), { attachments: [attachment('note.txt', 'text/plain', 'A note.')] });
  await send(`Block ${MARKER}`, { attachments: [attachment('id.txt', 'text/plain', MARKER)] });
  await send(typed('y'.repeat(900_000)));
  const turns = await stack.settled(thread);
  const chat = chatOn(stack.gateway, 'page');
  await chat.sendMessage({ text: typed('From a page') });
  await chat.regenerate();
  const ran = await stack.ok('POST', '/api/run', { content: typed('At once') });
  const mission = await stack.ok('POST', '/api/missions', { name: 'Report', goal: `Report on ${MARKER}` });
  const edited = await stack.ok('PATCH', `/api/missions/${mission.id}`, { goal: `Tell of ${MARKER}` });
  const blocked = await stack.http('POST', '/api/missions', { name: 'Report', goal: `Block ${MARKER}` });
  await stream.upTo(({ type, data }) => type === 'ThreadCompleted' && data.response === 'No.');
  stream.close();

  expect(ids[1]).toBe(ids[0]);
  expect(turns.map(({ response }) => response)).toEqual(['It is [masked].', 'Noted.', 'No.', 'Noted.']);
  expect([chat.status, ran.response]).toEqual(['ready', 'Noted.']);
  expect([mission.goal, edited.goal, blocked.status]).toEqual([
    'Report on [masked]',
    'Tell of [masked]',
    403,
  ]);
  expect(judged).toHaveLength(10);
  expect(JSON.stringify([stack.world.modelRequests, stream.frames])).not.toContain(MARKER);
  await stack.settled(ran.thread_id);
  await stack.sql('CHECKPOINT');
  for (const filesWith of [nats.filesWith, postgresFilesWith]) {
    expect(filesWith(CONTROL)).not.toEqual([]);
    expect(filesWith(MARKER)).toEqual([]);
  }
}, 120_000);

test('a first message whose hook fails leaves no conversation', async () => {
  const started = async () => (await stack.ok('GET', '/api/status')).log.conversations;
  const before = await started();
  const { status } = await stack.http('POST', '/api/conversations', { content: 'Fail.' });

  expect([status, await started()]).toEqual([503, before]);
});
