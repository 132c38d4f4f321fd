// What CopilotKit and assistant-ui send, by the clients that they are built on. test/front-ends has the real ones.
import { randomUUID } from 'node:crypto';
import { HttpAgent } from '@ag-ui/client';
import { EventSchema } from '@ag-ui/core/schemas';
import { agUiAgent } from '@threadlog/api/client';
import { finishErasures } from '@threadlog/log-nats';
import { png } from '../support/files';
import { inSeconds, useSignIn } from '../support/identity-provider';
import { latch, never, until } from '../support/until';
import { chatOn } from '../support/use-chat';
import { call } from '../support/world';

const stack = useSignIn({
  config: { tools: { pay: {}, look_up: {}, refund: { approval: true } } },
  apart: ['gateway'],
});

const agentOf = ({ token }, threadId = randomUUID()) =>
  agUiAgent(HttpAgent, {
    url: `${stack.gateway.url}/api/ag-ui`,
    threadId,
    headers: { authorization: `Bearer ${token}` },
  });

async function newAgent(user = stack.signIn()) {
  return Object.assign(agentOf(user, await user.newThread()), { user });
}

async function run(agent, parameters, method = 'runAgent') {
  const events = [];
  await agent[method](parameters, { onEvent: ({ event }) => void events.push(EventSchema.parse(event)) });
  return events;
}

function say(agent, steps, parameters) {
  agent.addMessage({ id: randomUUID(), role: 'user', content: stack.world.script(steps) });
  return run(agent, parameters);
}

const answer = (agent, { id }, content) =>
  agent.addMessage({ id: randomUUID(), role: 'tool', toolCallId: id, content });
const approval = ({ pendingInterrupts }, editedArgs) =>
  pendingInterrupts.map(({ id }) => ({
    interruptId: id,
    status: 'resolved',
    payload: { approved: true, editedArgs },
  }));
const tool = (name) => ({ name, description: name, parameters: { type: 'object', properties: {} } });
const outline = ({ messages }) =>
  messages
    .slice(1)
    .map(({ content, toolCalls = [] }) =>
      [content, ...toolCalls.map((made) => made.function.arguments)].join(''),
    );
const lastRequest = () => stack.world.modelRequests.at(-1);
const offered = () => (lastRequest().tools ?? []).map((offer) => offer.function.name);

describe('AG-UI', () => {
  test("an edited call is not sent again, and a snapshot puts it and a client's stand-in result right", async () => {
    const agent = await newAgent();
    const refund = call('refund', { amount: 80 });
    await say(agent, [[refund], 'Done.']);
    answer(agent, refund, '{"approved":true}');
    const events = await run(agent, { resume: approval(agent, { amount: 50 }) });
    expect(events.filter(({ type }) => type.startsWith('TOOL_CALL'))).toEqual([]);
    expect(outline(agent)).toEqual(['{"amount":50}', 'refund done', 'Done.']);
  });

  test('a run with no messages reads the thread back, with its files and its approval, for its owner alone', async () => {
    const agent = await newAgent();
    const source = { type: 'data', value: png().toString('base64'), mimeType: 'image/png' };
    const text = stack.world.script([{ text: 'Paying.', calls: [call('pay')] }, 'Paid.']);
    agent.addMessage({
      id: 'm',
      role: 'user',
      content: [
        { type: 'image', source },
        { type: 'text', text },
      ],
    });
    await run(agent);
    await say(agent, [[call('refund')], 'Done.']);

    const [reloaded, stranger] = [agent.user, stack.signIn()].map((user) => agentOf(user, agent.threadId));
    await Promise.all([run(reloaded), run(stranger)]);
    expect([reloaded.messages, reloaded.pendingInterrupts]).toEqual([
      agent.messages,
      agent.pendingInterrupts,
    ]);
    expect(stranger.messages).toEqual([]);
    await run(reloaded, { resume: approval(reloaded) });
    await run(agent, {}, 'connectAgent');
    expect(outline(agent).slice(-3)).toEqual(['{}', 'refund done', 'Done.']);
    expect(agent.messages).toEqual(reloaded.messages);
  });

  test('a thread that is read back in mid-turn gets the rest of that turn', async () => {
    const agent = await newAgent();
    const hold = latch();
    const running = say(agent, [
      { text: 'Paying.', calls: [call('pay')] },
      { text: 'It is ', hold, more: 'paid.' },
    ]);
    await until(() => outline(agent).at(-1) === 'It is ');
    const reloaded = agentOf(agent.user, agent.threadId);
    const following = run(reloaded);
    await until(() => reloaded.messages.length > 0);
    hold.open();
    await Promise.all([running, following]);
    expect(reloaded.messages).toEqual(agent.messages);
  });

  test("an answer's context and tools replace the turn's, and only CopilotKit's empty lists take them away", async () => {
    const agent = await newAgent();
    const at = (value) => ({ tools: [tool(value)], context: [{ description: 'Page', value }] });
    const seen = () => [lastRequest().messages[0].content.split('Page: ')[1], offered().slice(3)];
    const [home, cart] = [call('home'), call('cart')];
    await say(
      agent,
      [[home], [cart], [call('refund')], [call('refund', { n: 2 })], [call('refund', { n: 3 })], 'Done.'],
      at('home'),
    );
    for (const made of [home, cart]) {
      answer(agent, made, 'ok');
      await run(agent, at('cart'));
      expect(seen()).toEqual(['cart', ['cart']]);
    }
    const results = await stack.events(agent.threadId, 'ActionExecuted');
    expect(results.map(({ data }) => 'new_page' in data)).toEqual([true, false]);
    await run(agent, { resume: approval(agent) });
    expect(seen()).toEqual(['cart', ['cart']]);
    await run(agent, { resume: approval(agent), ...at('till') });
    expect(seen()).toEqual(['till', ['till']]);
    await run(agent, { resume: approval(agent), forwardedProps: { __copilotkitRequestId: 'r' } });
    expect(seen()).toEqual([undefined, []]);
  });

  test('results that come only with the next message complete their turn without a step', async () => {
    const agent = await newAgent();
    const charts = [call('chart', { n: 1 }), call('chart', { n: 2 })];
    await say(agent, [charts, 'Unseen.'], { tools: [tool('chart')] });
    for (const chart of charts) answer(agent, chart, 'Drawn');
    await say(agent, ['Next.']);
    expect(await stack.settled(agent.threadId)).toMatchObject([
      { state: 'Completed', response: '' },
      { response: 'Next.' },
    ]);
    expect(
      lastRequest()
        .messages.slice(2, -1)
        .map(({ content }) => content),
    ).toEqual(['Drawn', 'Drawn']);
  });

  test('abortRun stops the turn, even before the gateway has it, and a closed stream does not', async () => {
    const agent = await newAgent();
    const running = say(agent, [{ text: 'So', hold: never() }]);
    agent.abortRun();
    await running;
    await stack.eventOf(agent.threadId, 'ThreadStopped');

    const [hold, abortController] = [latch(), new AbortController()];
    const cut = say(agent, [{ text: 'Whole ', hold, more: 'answer.' }], { abortController });
    await until(() => outline(agent).at(-1) === 'Whole ');
    abortController.abort();
    await cut;
    const { threadId } = agent;
    expect(await stack.signIn().ok('POST', '/api/ag-ui/stop', { threadId })).toEqual({ stopped: false });
    hold.open();
    expect((await stack.settled(threadId)).at(-1).response).toBe('Whole answer.');
  });

  async function beginSuggestions(user, hold) {
    const agent = agentOf(user);
    const suggest = call('copilotkitSuggest', { suggestions: [] });
    stack.world.script(
      [{ text: 'Hm.', hold, calls: [suggest] }],
      '[The chat so far]\nassistant: Sent.\n[End of the chat]\n\nSuggest.',
    );
    agent.setMessages([
      { id: 'a', role: 'assistant', content: 'Sent.' },
      { id: agent.threadId, role: 'user', content: 'Suggest.' },
    ]);
    const forwardedProps = { toolChoice: { type: 'function', function: { name: suggest.name } } };
    const running = run(agent, { tools: [tool(suggest.name)], forwardedProps });
    await until(() => agent.messages.at(-1).content === 'Hm.');
    const { id } = await until(async () => (await rounds())[0]);
    return { id, running, suggest };
  }
  const rounds = () =>
    stack.sql("SELECT id FROM conversations WHERE metadata->>'thread_type' = 'suggestions'");

  test('a round of suggestions knows the chat, has no other tool, is in no list, and is erased', async () => {
    const [user, hold] = [stack.signIn(), latch()];
    const { running, suggest } = await beginSuggestions(user, hold);
    expect((await user.ok('GET', '/api/conversations')).items).toEqual([]);
    expect((await user.ok('GET', '/api/chat/threads')).threads).toEqual([]);
    hold.open();
    expect((await running).at(-1).outcome.pendingToolCallIds).toEqual([suggest.id]);
    expect(offered()).toEqual([suggest.name]);
    expect((await user.ok('GET', '/api/questions')).items).toEqual([]);
    await until(async () => (await rounds()).length === 0);
  });

  test('a round of suggestions is erased though its gateway dies, and not while it may still run', async () => {
    const { id, running } = await beginSuggestions(stack.signIn(), never());
    const cut = running.catch(() => {});
    await stack.gateway.kill();
    await cut;
    await stack.run('gateway');
    await finishErasures(stack.log);
    expect(await stack.events(id, 'MessageReceived')).toHaveLength(1);

    const later = jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 10 * 60_000);
    await finishErasures(stack.log).finally(() => later.mockRestore());
    expect((await stack.events(id)).map(({ type }) => type)).toEqual(['ConversationErased']);
  });
});

describe('useChat', () => {
  const send = (chat, steps, body) => chat.sendMessage({ text: stack.world.script(steps) }, { body });

  test("an object in tools has the page's own, which its answers bring anew", async () => {
    let tools = { pick: { description: 'A picker', parameters: { type: 'object' } } };
    const chat = chatOn(stack.gateway, randomUUID(), {
      body: () => ({ tools }),
      onToolCall({ toolCall: { toolCallId } }) {
        tools = { paint: { parameters: { type: 'object' } } };
        void chat.addToolOutput({ tool: 'pick', toolCallId, output: 'red' });
      },
    });
    await send(chat, [[call('pick')], 'Red.']);
    await until(() => chat.lastMessage.parts.at(-1).text === 'Red.');
    expect([lastRequest().messages.at(-1).content, offered().slice(3)]).toEqual(['red', ['paint']]);
  });

  test("a call for the page is never announced as the provider's, which assistant-ui would not run", async () => {
    const [pay, pick] = [call('pay'), call('pick')];
    const text = stack.world.script([[pick, pay], 'Red.']);
    const response = await fetch(`${stack.gateway.url}/api/ai-sdk/chat`, {
      method: 'POST',
      headers: { authorization: `Bearer ${stack.signIn().token}`, 'content-type': 'application/json' },
      body: JSON.stringify({
        id: randomUUID(),
        messages: [{ id: 'm', role: 'user', parts: [{ type: 'text', text }] }],
        tools: { pick: { parameters: { type: 'object' } } },
      }),
    });
    const inputs = (await response.text()).match(/\{"type":"tool-input-available".*/g);
    expect(inputs.map((line) => JSON.parse(line))).toMatchObject([
      { toolCallId: pay.id, providerExecuted: true },
      { toolCallId: pick.id, providerExecuted: false },
    ]);
  });

  test.each([
    [
      ['pay', 'look*'],
      ['pay', 'look_up'],
    ],
    [[], []],
    [{ search: true }, ['pay', 'look_up', 'refund']],
  ])('tools of %j leave the model %j', async (tools, names) => {
    await send(chatOn(stack.gateway, randomUUID()), ['Hi.'], { tools });
    expect(offered()).toEqual(names);
  });

  test.each([[['pay', 7]], [{ 'two words': { parameters: {} } }]])(
    'tools of %j are refused',
    async (tools) => {
      const chat = chatOn(stack.gateway, randomUUID());
      await send(chat, ['Hi.'], { tools });
      expect(chat.error.message).toMatch(/^tools/);
    },
  );

  test('a long integer in a result keeps its digits, live and in messages', async () => {
    stack.world.handlers.look_up = () =>
      '{"id":1234567890123456789,"ids":[-9007199254740993,7],"text":"\\"12345678901234567890","rate":0.10000000000000001}';
    const chat = chatOn(stack.gateway, randomUUID());
    await send(chat, [[call('look_up')], 'Found.']);
    const { messages } = await stack.ok('GET', `/api/ai-sdk/chat/${chat.id}/messages`);
    const output = {
      id: '1234567890123456789',
      ids: ['-9007199254740993', 7],
      text: '"12345678901234567890',
      rate: 0.1,
    };
    for (const { parts } of [chat.lastMessage, messages.at(-1)]) expect(parts[1].output).toEqual(output);
  });
});

test("a turn's response outlasts its token", async () => {
  const user = stack.signIn({ exp: inSeconds(3) });
  const hold = latch();
  const steps = [{ text: 'All ', hold, more: 'of it.' }];
  const [agent, chat] = [agentOf(user), chatOn(stack.gateway, randomUUID(), { token: user.token })];
  const running = [say(agent, steps), chat.sendMessage({ text: stack.world.script(steps) })];
  await until(async () => (await user.http('GET', '/api/conversations')).status === 401);
  hold.open();
  await Promise.all(running);
  expect([outline(agent), chat.lastMessage.parts.at(-1).text, chat.error]).toEqual([
    ['All of it.'],
    'All of it.',
    undefined,
  ]);
});
