import { randomUUID } from 'node:crypto';
import { HttpAgent } from '@ag-ui/client';
import { allRows, json } from '../support/operations';
import { clientOf, collect } from '../support/sse';
import { TOKEN, useStack } from '../support/stack';
import { until } from '../support/until';
import { chatOn } from '../support/use-chat';
import { call } from '../support/world';

const stack = useStack({ config: { tools: { lookup: {} } } });
const prompt = () => stack.world.script([[call('lookup')], 'Done.']);
const page = { locale: 'de' };
const metadata = { source: 'app', at: [1, null] };

/** What the turn's tool saw, and what the state and the history say. */
async function valuesIn(thread) {
  const [inHistory] = await stack.settled(thread);
  const [inState] = (await clientOf(stack).state(thread)).turns;
  expect(inState.metadata).toEqual(inHistory.metadata);
  return { page: stack.world.runsIn(thread)[0].page, metadata: inState.metadata };
}

const forwarding = (threadId, forwardedProps) =>
  new HttpAgent({
    url: `${stack.gateway.url}/api/ag-ui`,
    threadId,
    headers: { authorization: `Bearer ${TOKEN}` },
    initialMessages: [{ id: randomUUID(), role: 'user', content: prompt() }],
  }).runAgent({ forwardedProps });

const SENDERS = {
  send: (threadId) => clientOf(stack).send(prompt(), { threadId, page, metadata }),
  start: () => clientOf(stack).start(prompt(), { page, metadata }),
  run: () => clientOf(stack).run(prompt(), { page, metadata }),
  'agent steps': (id) => collect(clientOf(stack).sendAndStream(id, prompt(), { page, metadata })),
  useChat: (id) => chatOn(stack.gateway, id, { body: { page } }).sendMessage({ text: prompt(), metadata }),
  'AG-UI': (id) => forwarding(id, { ...page, agent: 'default', metadata }),
  'threadlog send': (id) =>
    stack.cli([
      'send',
      prompt(),
      '--conversation',
      id,
      '--page',
      JSON.stringify(page),
      '--metadata',
      JSON.stringify(metadata),
    ]),
};

test.each(Object.entries(SENDERS))('%s takes page and metadata', async (_name, send) => {
  const thread = await stack.newThread();
  const sent = await send(thread);
  expect(await valuesIn(sent?.thread_id ?? thread)).toEqual({ page, metadata });
});

test.each([
  ['beside page', { page, locale: 'fr', plan: 'gold', agent: 'default' }, { locale: 'de', plan: 'gold' }],
  ['with a page that is no object', { page: '/checkout', metadata: 7 }, { page: '/checkout', metadata: 7 }],
  ['without one that does not fit', { document: 'x'.repeat(20_000), plan: 'gold' }, { plan: 'gold' }],
  ['if there are none', undefined, {}],
])("useChat's extra fields are the page, %s", async (_name, body, expected) => {
  const thread = await stack.newThread();
  await chatOn(stack.gateway, thread, { body }).sendMessage({ text: prompt(), metadata: 'no object' });
  expect(await valuesIn(thread)).toEqual({ page: expected });
});

test('useChat is refused a page or metadata of its own that is too large', async () => {
  const large = { note: 'x'.repeat(20_000) };
  const chats = [chatOn(stack.gateway, 'a', { body: { page: large } }), chatOn(stack.gateway, 'b')];
  await chats[0].sendMessage({ text: 'Hi' });
  await chats[1].sendMessage({ text: 'Hi', metadata: large });
  expect(chats.map(({ error }) => error.message.split(' is over')[0])).toEqual(['page', 'metadata']);
});

test('metadata returns as it was sent, also after a rebuild, and goes with its conversation', async () => {
  const deep = JSON.parse('['.repeat(126) + ']'.repeat(126));
  const odd = { z: 'a\0b', 'k\0': '\ud800', a: 1e308, deep, mark: randomUUID() };
  const { thread } = await stack.play(['Done.'], { metadata: odd, page: odd });
  const { messages } = await stack.ok('GET', `/api/ai-sdk/chat/${thread}/messages`);
  const [turn] = (await stack.history(thread)).turns;
  expect([messages[0].metadata, turn.metadata].map((value) => JSON.stringify(value))).toEqual([
    JSON.stringify(odd),
    JSON.stringify(odd),
  ]);
  expect(JSON.stringify(stack.world.modelRequests)).not.toContain(odd.mark);

  const rows = await allRows(stack.storage);
  expect(await json(stack, ['verify'])).toMatchObject({ ok: true });
  await json(stack, ['rebuild']);
  expect(await allRows(stack.storage)).toEqual(rows);
  expect(JSON.stringify(rows)).toContain(odd.mark);
  await clientOf(stack).erase(thread);
  await until(async () => !JSON.stringify(await allRows(stack.storage)).includes(odd.mark));
});

test("a mission's grant may be a pattern", async () => {
  const mission = await stack.ok('POST', '/api/missions', { name: 'Watch', goal: 'Hi', tools: ['crm_*'] });
  expect(mission.tools).toEqual(['crm_*']);
});
