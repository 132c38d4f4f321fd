import { clientOf, newUser } from '../support/sse';
import { useStack } from '../support/stack';
import { latch, until } from '../support/until';
import { chatOn, outline } from '../support/use-chat';
import { call } from '../support/world';

const stack = useStack({
  config: {
    tools: { price: {}, stock: {}, refund: { approval: true } },
    agents: {
      default: { members: ['clerk'] },
      clerk: {},
      once: { maxSteps: 1 },
      quiet: { skipHistory: true },
      serial: { maxParallel: 1, members: ['clerk'] },
    },
  },
});

const useChat = (id, options) => chatOn(stack.gateway, id, options);
const say = (chat, steps) => chat.sendMessage({ text: stack.world.script(steps) });
const asked = (chat) => chat.lastMessage.parts.filter(({ state }) => state === 'approval-requested');
const finished = (chat, text) =>
  until(() => chat.status === 'error' || (chat.status === 'ready' && outline(chat).at(-1) === text));

test("the ai package's client reads a turn with parallel tools and approvals", async () => {
  const together = latch();
  stack.world.handlers.price = () => together.then(() => ({ euros: 10 }));
  stack.world.handlers.stock = () => (together.open(), 'In stock');
  const calls = [
    call('price', { sku: 1 }),
    call('refund', { order: 7 }),
    call('stock'),
    call('refund', { order: 8 }),
  ];
  const chat = useChat('chat > 1');
  await say(chat, [{ text: 'Let me see.', calls }, 'Refunded one of two.']);

  expect([chat.error, ...outline(chat)]).toEqual([
    undefined,
    'step-start',
    'Let me see.',
    'tool-price output-available',
    'tool-refund approval-requested',
    'tool-stock output-available',
    'tool-refund approval-requested',
  ]);
  expect(chat.lastMessage.parts[2]).toMatchObject({ input: { sku: 1 }, output: { euros: 10 } });
  for (const { approval, input } of asked(chat))
    await chat.addToolApprovalResponse({ id: approval.id, approved: input.order === 7 });
  await finished(chat, 'Refunded one of two.');

  expect([chat.error, chat.messages.length, ...outline(chat)]).toEqual([
    undefined,
    2,
    'step-start',
    'Let me see.',
    'tool-price output-available',
    'tool-refund output-available',
    'tool-stock output-available',
    'tool-refund output-denied',
    'step-start',
    'Refunded one of two.',
  ]);
  expect(stack.world.toolRuns.filter(({ name }) => name === 'refund')).toMatchObject([
    { args: { order: 7 } },
  ]);
});

test("a member's gate reaches the page, as does a second gate after it", async () => {
  const chat = useChat('members');
  const task = stack.world.script([[call('stock')], [call('refund')], 'Sent.']);
  await say(chat, [[call('clerk', { task })], [call('refund')], 'Both done.']);
  for (const parts of [4, 6]) {
    await until(() => chat.status === 'ready' && outline(chat).length === parts);
    await chat.addToolApprovalResponse({ id: asked(chat)[0].approval.id, approved: true });
  }
  await finished(chat, 'Both done.');
  expect(outline(chat).filter((part) => part !== 'step-start')).toEqual([
    'tool-clerk output-available',
    'tool-refund output-available',
    'tool-refund output-available',
    'Both done.',
  ]);
});

test('a call that was edited elsewhere shows the arguments that it ran with', async () => {
  const { token, client } = await newUser(stack, 'ed');
  const chat = useChat('edited', { token });
  await say(chat, [[call('refund', { usd: 1000 })], 'Refunded.']);
  const { id } = asked(chat)[0].approval;
  await client.resolveGate(id, { resolution: 'approved', arguments: { usd: 17 } });
  await chat.addToolApprovalResponse({ id, approved: true });
  await finished(chat, 'Refunded.');

  const tools = chat.lastMessage.parts.filter(({ toolCallId }) => toolCallId);
  expect(tools).toMatchObject([{ state: 'output-available', input: { usd: 17 } }]);
});

test('an agent marked skipHistory gives its reply', async () => {
  const chat = useChat('quiet', { body: { agent: 'quiet' } });
  await say(chat, [{ text: 'Routing aloud.', calls: [call('stock')] }, 'Routed.']);
  expect(chat.lastMessage.parts.flatMap(({ text }) => text ?? [])).toEqual(['Routed.']);
});

test("the response ends at a member's gate while another call waits for that member's place", async () => {
  const chat = useChat('serial', { body: { agent: 'serial' } });
  const task = stack.world.script([[call('refund')], 'Sent.']);
  await say(chat, [[call('clerk', { task }), call('stock')], 'Both done.']);
  await chat.addToolApprovalResponse({ id: asked(chat)[0].approval.id, approved: true });
  await finished(chat, 'Both done.');
  expect(chat.error).toBeUndefined();
});

test('one chat id is one conversation for each user', async () => {
  const users = [await newUser(stack, 'ann'), await newUser(stack, 'bob')];
  for (const { token } of [...users, users[0]]) await say(useChat('same', { token }), ['Hello.']);
  for (const [index, turn_count] of [2, 1].entries()) {
    expect((await users[index].client.threads()).threads).toMatchObject([{ turn_count }]);
  }
});

test('a reloaded page resumes the turn, and an idle chat has nothing to resume', async () => {
  const hold = latch();
  const chat = useChat('reload');
  const sending = say(chat, [{ text: 'A long answer.', hold }]);
  await until(() => chat.status === 'streaming');
  await chat.stop();
  await sending;

  const reloaded = useChat('reload', { messages: chat.messages.slice(0, 1) });
  const resuming = reloaded.resumeStream();
  await until(() => reloaded.messages.length === 2);
  hold.open();
  await resuming;
  expect(outline(reloaded)).toEqual(['step-start', 'A long answer.']);
  for (const id of ['reload', 'unknown'])
    expect((await stack.http('GET', `/api/ai-sdk/chat/${id}/stream`)).status).toBe(204);
});

test('a failed turn is an error, and regenerating is a new turn', async () => {
  const { token } = await newUser(stack, 'cy');
  const chat = useChat('failing', { token, body: { agent: 'once' } });
  await say(chat, [[call('stock')]]);
  expect(chat.error.message).toContain('maxSteps');
  await chat.regenerate();
  await until(async () => (await clientOf(stack, token).threads()).threads[0].turn_count === 2);
});

test.each([
  [[], 'messages'],
  [[{ role: 'user', content: 'An older format' }], 'parts'],
  [[{ role: 'user', parts: [{ type: 'file', url: 'https://example.test/a.png' }] }], 'not supported'],
  [[{ role: 'user', parts: [{ type: 'text', text: ' ' }] }], 'text'],
  [[{ role: 'assistant', parts: [] }], 'approvals'],
])('bad messages %# are refused', async (messages, cause) => {
  const answer = await stack.http('POST', '/api/ai-sdk/chat', { id: 'bad', messages });
  expect(answer).toMatchObject({ status: 400, body: expect.stringContaining(cause) });
});
