import { randomUUID } from 'node:crypto';
import { HttpAgent } from '@ag-ui/client';
import { EventSchema } from '@ag-ui/core/schemas';
import { png } from '../support/files';
import { open, sse } from '../support/provider-streams';
import { answerIn } from '../support/providers/answer-in';
import { TOKEN, useStack } from '../support/stack';
import { latch, until } from '../support/until';
import { call } from '../support/world';

const stack = useStack({
  config: {
    tools: {
      pay: {},
      refund: { approval: true },
      wire: { approvers: ['supervisor'] },
      job: { wait: 'callback' },
    },
    agents: { default: { members: ['clerk'] }, clerk: {}, once: { maxSteps: 1 } },
  },
});

const PICK = {
  name: 'pick_colour',
  description: 'Shows a picker',
  parameters: { type: 'object', properties: { hint: { type: 'string' } } },
};

const agentOn = (threadId, token = TOKEN) =>
  new HttpAgent({
    url: `${stack.gateway.url}/api/ag-ui`,
    threadId,
    headers: { authorization: `Bearer ${token}` },
  });
const newAgent = async (user) => agentOn(await stack.newThread(user), user?.token);

/** Gives the run's events, each of which the protocol's own schema accepts. */
async function run(agent, parameters, events = []) {
  await agent.runAgent(parameters, { onEvent: ({ event }) => void events.push(EventSchema.parse(event)) });
  return events;
}

function say(agent, steps, parameters, events) {
  agent.addMessage({ id: randomUUID(), role: 'user', content: stack.world.script(steps) });
  return run(agent, parameters, events);
}

const resume = (agent, payload) =>
  run(agent, {
    resume: agent.pendingInterrupts.map(({ id }) => ({ interruptId: id, status: 'resolved', payload })),
  });
const outline = ({ messages }) =>
  messages
    .slice(1)
    .map(({ role, content, toolCalls = [] }) =>
      [`${role}:`, content, ...toolCalls.map((made) => made.function.name + made.function.arguments)]
        .filter(Boolean)
        .join(' '),
    );
const lastRequest = () => stack.world.modelRequests.at(-1);
const lastSeen = () => lastRequest().messages.map(({ content }) => content);

test('a run has text, reasoning and calls, and one thread is one conversation for each user', async () => {
  const agent = agentOn('thread > 1');
  const thinks = (_body, response) =>
    void open(response).end(sse(answerIn('chat', { blocks: [{ thinking: 'Hm.' }, { text: 'Paid.' }] })));
  const events = await say(agent, [{ text: 'Let me see.', calls: [call('pay', { order: 7 })] }, thinks], {
    runId: 'r1',
  });

  expect([events[0], events.at(-1)]).toMatchObject([
    { type: 'RUN_STARTED', threadId: 'thread > 1', runId: 'r1', protocolVersion: '1.0' },
    { type: 'RUN_FINISHED', threadId: 'thread > 1', runId: 'r1', outcome: { type: 'success' } },
  ]);
  expect(outline(agent)).toEqual([
    'assistant: Let me see. pay{"order":7}',
    'tool: pay done',
    'reasoning: Hm.',
    'assistant: Paid.',
  ]);
  await say(agent, ['Again.']);
  expect(lastSeen()).toHaveLength(5);
  await say(agentOn('thread > 1', (await stack.user('other')).token), ['Hello.']);
  expect(lastSeen()).toHaveLength(1);
});

test("the client's own tool ends the run, and its result goes on with the turn, across an engine's death", async () => {
  const agent = await newAgent();
  const [pick, again] = [call('pick_colour', { hint: 'warm' }), call('pick_colour')];
  const tools = [PICK, { name: 'refund', description: 'Not the real one' }];
  const context = [{ description: 'Open page', value: '/checkout' }];
  const events = await say(agent, [[pick, call('pay')], [again], 'Red it is.'], { tools, context });
  expect(events.at(-1).outcome).toEqual({ type: 'success', pendingToolCallIds: [pick.id] });
  const offered = lastRequest().tools.map((tool) => tool.function);
  expect(offered.filter(({ name }) => tools.some((tool) => tool.name === name))).toMatchObject([
    { description: 'The refund tool' },
    PICK,
  ]);
  expect(lastSeen()[0]).toContain('Open page: /checkout');

  await stack.engine.stop();
  await stack.run('engine');
  agent.addMessage({ id: 'r1', role: 'tool', toolCallId: pick.id, content: '', error: 'Closed' });
  await run(agent, { tools });
  agent.addMessage({ id: 'r2', role: 'tool', toolCallId: again.id, content: 'red' });
  await run(agent, { tools });
  expect(outline(agent)).toEqual([
    'assistant: pick_colour{"hint":"warm"} pay{}',
    'tool: pay done',
    'tool:',
    'assistant: pick_colour{}',
    'tool: red',
    'assistant: Red it is.',
  ]);
  expect(lastSeen().slice(3)).toEqual(['Closed', 'pay done', null, 'red']);
  expect(await stack.storedCalls(agent.threadId)).toMatchObject([
    [{ error: 'Closed' }, { name: 'pay' }, { name: 'pick_colour' }],
  ]);
  await say(agent, ['Bye.']);
  expect(JSON.stringify(lastRequest())).not.toMatch(/Shows a picker|checkout/);
});

describe('a gate is an interrupt', () => {
  test.each([
    [{ approved: true }, [{ usd: 80 }], 'refund done'],
    [{ approved: true, editedArgs: { usd: 50 } }, [{ usd: 50 }], 'refund done'],
    [{ approved: false, reason: 'Use the other card.' }, [], 'Use the other card.'],
  ])('that is resumed with %j', async (payload, runs, seen) => {
    const agent = await newAgent();
    const refund = call('refund', { usd: 80 });
    await say(agent, [{ text: 'One moment.', calls: [refund] }, 'Done.']);
    const [{ request_id }] = await stack.openGates(agent.threadId);
    expect(agent.pendingInterrupts).toMatchObject([
      { id: request_id, reason: 'tool_call', toolCallId: refund.id },
    ]);
    await resume(agent, payload);

    expect(stack.world.runsIn(agent.threadId).map(({ args }) => args)).toEqual(runs);
    expect(lastSeen().at(-1)).toContain(seen);
    expect([agent.pendingInterrupts, outline(agent)]).toEqual([
      [],
      [
        `assistant: One moment. refund${JSON.stringify(runs[0] ?? { usd: 80 })}`,
        expect.stringMatching(/^tool: /),
        'assistant: Done.',
      ],
    ]);
  });

  test("also a member's, and beside a client's tool", async () => {
    const agent = await newAgent();
    const task = stack.world.script([[call('pay')], [call('refund')], 'Filed.']);
    const pick = call('pick_colour');
    await say(agent, [[call('clerk', { task }), pick], 'Done.'], { tools: [PICK] });
    expect(JSON.stringify(stack.world.requestsFor(task))).not.toContain('pick_colour');
    expect((await resume(agent, { approved: true })).at(-1).outcome.pendingToolCallIds).toEqual([pick.id]);
    agent.addMessage({ id: 'r', role: 'tool', toolCallId: pick.id, content: 'red' });
    await run(agent);
    expect(outline(agent).slice(1)).toEqual([
      'tool: refund done',
      'tool: Filed.',
      'tool: red',
      'assistant: Done.',
    ]);
  });

  test('that nothing but a clear yes approves, and that a new message cancels', async () => {
    const agent = await newAgent();
    await say(agent, [[call('refund')], 'Never.']);
    const [{ id: interruptId }] = agent.pendingInterrupts;
    for (const payload of [undefined, true, { approved: 'false' }, {}]) {
      const body = {
        threadId: agent.threadId,
        runId: 'r',
        messages: agent.messages,
        resume: [{ interruptId, status: 'resolved', payload }],
      };
      expect(await stack.http('POST', '/api/ag-ui', body)).toMatchObject({
        status: 400,
        body: expect.stringContaining('approved'),
      });
    }
    await say(agent, ['Moving on.'], { resume: [{ interruptId, status: 'cancelled' }] });
    expect((await stack.settled(agent.threadId)).map(({ response }) => response)).toEqual([
      null,
      'Moving on.',
    ]);
    expect(stack.world.runsIn(agent.threadId)).toEqual([]);
  });

  test.each([
    ['no messages', () => []],
    ["only the user's", (messages) => messages.slice(0, 1)],
  ])('also for a client that sends %s', async (_name, kept) => {
    const agent = await newAgent();
    await say(agent, [{ text: 'One moment.', calls: [call('refund')] }, 'Done.']);
    agent.setMessages(kept(agent.messages));
    const types = (await resume(agent, { approved: true })).map(({ type }) => type);
    expect(types.filter((type) => /START$|RESULT/.test(type))).toEqual([
      'TOOL_CALL_RESULT',
      'TEXT_MESSAGE_START',
    ]);
    expect(await stack.settled(agent.threadId)).toHaveLength(1);
  });
});

test("a run stays open for an approver and for a job, since they are not the client's to answer", async () => {
  const agent = await newAgent(await stack.user('ada'));
  const events = [];
  const running = say(agent, [[call('wire'), call('job')], 'Done.'], {}, events);
  await stack.waitingCalls(agent.threadId);
  await stack.resolve((await stack.openGates(agent.threadId))[0], 'approved');
  await stack.callBack(stack.world.runsIn(agent.threadId)[0], { output: 'Built' });
  await running;
  expect(events.filter(({ name }) => name === 'approver').map(({ value }) => value.waiting)).toEqual([
    true,
    false,
  ]);
  expect(outline(agent).at(-1)).toBe('assistant: Done.');
});

test('a client that lost its stream runs again, and gets the rest once', async () => {
  const agent = await newAgent();
  const hold = latch();
  const running = say(agent, [[call('pay')], { text: 'A long answer.', hold }]);
  await until(() => outline(agent).at(-1) === 'assistant: A long answer.');
  const kept = structuredClone(agent.messages);
  kept.at(-1).content = 'A long ';
  const [midway, fromStart] = [kept, kept.slice(0, 1)].map((messages) =>
    Object.assign(agentOn(agent.threadId), { messages }),
  );
  const seen = [[], []];
  const following = [run(midway, {}, seen[0]), run(fromStart, {}, seen[1])];
  await until(() => seen.every((events) => events.length > 0));
  hold.open();
  await Promise.all([running, ...following]);
  expect([outline(midway), outline(fromStart)]).toEqual([outline(agent), outline(agent)]);
  expect(stack.world.runsIn(agent.threadId)).toHaveLength(1);
});

test('a message that is run again is regenerated or edited, unless it is the same run', async () => {
  const agent = await newAgent();
  let answers = 0;
  await say(agent, () => `Answer ${++answers}.`, { runId: 'first' });
  const [asked] = agent.messages;
  const edited = { ...asked, content: stack.world.script(['Edited.']) };
  for (const [message, runId, reply] of [
    [asked, 'first', 'Answer 1.'],
    [asked, 'second', 'Answer 2.'],
    [edited, 'third', 'Edited.'],
  ]) {
    agent.setMessages([message]);
    await run(agent, { runId });
    expect([outline(agent), lastSeen()]).toEqual([[`assistant: ${reply}`], [message.content]]);
  }
});

test('an image reaches the model, a failure is an error, and a stop is a cancellation', async () => {
  const agent = await newAgent();
  const value = png().toString('base64');
  const content = [
    { type: 'image', source: { type: 'data', value, mimeType: 'image/png' } },
    { type: 'text', text: stack.world.script([[call('pay')]]) },
  ];
  agent.addMessage({ id: 'm', role: 'user', content });
  const failed = await run(agent, { forwardedProps: { agent: 'once' } });
  expect(failed.at(-1)).toMatchObject({ type: 'RUN_ERROR', message: expect.stringContaining('maxSteps') });
  expect(lastSeen()[0][0].image_url.url).toContain(value);

  const running = say(agent, [[call('job')]]);
  await stack.waitingCalls(agent.threadId);
  await stack.ok('POST', '/api/chat/stop', { thread_id: agent.threadId });
  expect((await running).at(-1).outcome).toEqual({ type: 'cancelled' });
});

const asks = (content) => [{ id: 'm', role: 'user', content }];
test.each([
  [{ messages: [{ role: 'user', content: 'No id' }] }, 400, 'messages[0].id'],
  [{ messages: asks(' ') }, 400, 'empty'],
  [
    { messages: asks([{ type: 'image', source: { type: 'url', value: 'https://example.test/a.png' } }]) },
    400,
    'base64',
  ],
  [{ messages: asks('Hi'), tools: [{ name: 'two words' }] }, 400, 'tools[0].name'],
  [{ messages: asks('Hi'), tools: [{ name: 'big', description: 'x'.repeat(300_000) }] }, 413, '256 KiB'],
  [{ messages: [], resume: [{ interruptId: randomUUID(), status: 'cancelled' }] }, 404, 'no gate'],
])('bad input %# is refused', async (fields, status, cause) => {
  const answer = await stack.http('POST', '/api/ag-ui', { threadId: 'bad', runId: 'r', ...fields });
  expect(answer).toMatchObject({ status, body: expect.stringContaining(cause) });
});
