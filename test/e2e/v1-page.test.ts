// The frames and answers that IronClaw's own page depends on.
import { isDone, newUser, openStream } from '../support/sse';
import { useStack } from '../support/stack';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';

const parameters = { type: 'object', properties: { order: { type: 'number' } } };
const stack = useStack({
  config: { tools: { slow: {}, refund: { approval: true, parameters } } },
  env: { THREADLOG_V1_PAGE: 'true' },
});

const streams = [];
afterEach(() => streams.splice(0).forEach((stream) => stream.close()));

async function listen(thread, options, gateway = stack.gateway) {
  const stream = await openStream(gateway, '/api/chat/events', options);
  streams.push(stream);
  const frames = () => stream.frames.filter(({ data }) => data.thread_id === thread);
  const outline = () =>
    frames().map(({ data }) => [data.type, data.call_id ?? data.content ?? data.message].join(' ').trim());
  return { frames, outline, upTo: (line) => until(() => outline().includes(line) && outline()) };
}

const type = (thread, content, headers) =>
  stack.ok('POST', '/api/chat/send', { thread_id: thread, content }, { headers });
const gateFrames = (id) => ['approval_needed', `gate_required ${id}`];

test('a reply comes whole, with no stream_chunk, also to a page that joins in mid-reply', async () => {
  const hold = latch();
  const thread = await stack.newThread();
  const early = await listen(thread);
  const { prompt } = await stack.send([{ text: 'One two three.', hold }], { thread });
  await until(() => stack.world.requestsFor(prompt).length === 1);
  const late = await listen(thread);
  hold.open();

  const end = ['response One two three.', 'status Done'];
  expect(await early.upTo('status Done')).toEqual(['thinking Processing...', ...end]);
  expect(await late.upTo('status Done')).toEqual(end);
});

test('a call that fails before it starts has a start, also in a replay', async () => {
  const thread = await stack.newThread();
  const page = await listen(thread);
  const calls = [call('missing', {}, 'm'), call('refund', { order: 'x' }, 'b'), call('refund', {}, 'd')];
  await stack.send([...calls.map((one) => [one]), 'No.'], { thread });
  await stack.resolve((await stack.openGates(thread))[0], 'denied');

  const ofTools = async (view) => (await view.upTo('status Done')).filter((line) => line.startsWith('tool_'));
  const expected = ['m', 'b', 'd'].flatMap((id) => [`tool_started ${id}`, `tool_completed ${id}`]);
  expect(await ofTools(page)).toEqual(expected);
  const inMidTurn = page.frames().find(({ event }) => event === 'tool_completed').id;
  expect(await ofTools(await listen(thread, { lastId: inMidTurn }))).toEqual(expected.slice(2));
});

test('after a reload with two gates open, the second is announced when the first closes', async () => {
  const { thread } = await stack.send([[call('refund', {}, 'a'), call('refund', {}, 'b')], 'Both.']);
  const [first, second] = await stack.openGates(thread, 2);
  const page = await listen(thread);
  expect((await stack.history(thread)).pending_gate).toEqual(first);
  await stack.resolve(first, 'approved');

  expect(await page.upTo('status Awaiting approval')).toEqual([
    'gate_resolved Gate approved.',
    ...gateFrames(second.call_id),
    ...['tool_started', 'tool_completed', 'tool_result'].map((frame) => `${frame} ${first.call_id}`),
    'status Awaiting approval',
  ]);
});

test('"Awaiting approval" comes only once the tool beside the gate has ended', async () => {
  const slow = latch();
  stack.world.handlers.slow = () => slow;
  const thread = await stack.newThread();
  const page = await listen(thread);
  await stack.send([[call('slow', {}, 's'), call('refund', {}, 'r')]], { thread });
  await Promise.all([page.upTo('gate_required r'), page.upTo('tool_started s')]);
  const reloaded = await listen(thread);
  expect((await stack.history(thread)).pending_gate.call_id).toBe('r');
  slow.open('ok');

  const end = ['tool_completed s', 'tool_result s', 'status Awaiting approval'];
  expect((await page.upTo(end[2])).slice(4)).toEqual(end);
  expect(await reloaded.upTo(end[2])).toEqual(['tool_started s', ...end]);
});

test("a model's error is followed by no Done, and is in history", async () => {
  const thread = await stack.newThread();
  const page = await listen(thread);
  const refusal = (_body, response) =>
    void response.writeHead(400).end('{"error":{"message":"No such model"}}');
  const { turn } = await stack.play([refusal], { thread });

  const error = expect.stringMatching(/^error:? .*No such model/i);
  expect(await page.upTo('status Interrupted')).toEqual([
    'thinking Processing...',
    error,
    'status Interrupted',
  ]);
  expect(turn).toMatchObject({ state: 'Failed', response: error });
});

test('with a message queued, in_progress is the last turn', async () => {
  const { thread } = await stack.send([{ text: 'So', hold: never() }]);
  await stack.send(['Later.'], { thread });
  const { turns, in_progress } = await stack.history(thread);
  expect([turns.length, in_progress.user_message_id]).toEqual([2, turns[1].user_message_id]);
});

test.each(['/interrupt', ' /STOP\n'])('%j stops the turn, and makes none', async (command) => {
  const thread = await stack.newThread();
  const page = await listen(thread);
  const { prompt } = await stack.send([{ text: 'So far', hold: never() }], { thread });
  await until(() => stack.world.requestsFor(prompt).length === 1);
  expect(await type(thread, command)).toMatchObject({ status: 'accepted' });
  await until(() => page.frames().some(({ data }) => isDone(data)));
  await type(thread, command);

  expect((await page.upTo('response Nothing is running.')).slice(1, 3)).toEqual([
    'status Interrupted',
    'status Done',
  ]);
  expect(await stack.settled(thread)).toMatchObject([{ state: 'Interrupted' }]);
});

test('yes, no and always answer the oldest gate, and a retry answers no other', async () => {
  const refunds = [1, 2, 3].map((order) => call('refund', { order }));
  const { thread } = await stack.send([refunds, 'Done.']);
  await stack.openGates(thread, 3);
  for (const content of ['Yes', 'Yes']) await type(thread, content, { 'idempotency-key': 'once' });
  for (const content of ['no', 'always']) await type(thread, content);

  expect(await stack.settled(thread)).toHaveLength(1);
  const resolutions = (await stack.events(thread, 'GateResolved')).map(({ data }) => data.resolution);
  expect(resolutions).toEqual(['approved', 'denied', 'approved_always']);
});

test.each(['yes', '/etc/hosts is empty', 'please /stop'])(
  'with no gate open, %j is a message',
  async (prompt) => {
    expect((await stack.play(['Heard.'], { prompt })).turn).toMatchObject({
      user_input: prompt,
      response: 'Heard.',
    });
  },
);

test("v1's other commands are answered on any gateway, and make no turn", async () => {
  const thread = await stack.newThread();
  const receiver = stack.gateway;
  const page = await listen(thread, {}, await stack.run('gateway'));
  stack.gateway = receiver;
  const commands = ['/undo', '/model gpt', '/thread new', '/Help', '/?', '/yes'];
  for (const command of commands) await type(thread, command);

  const answers = await page.upTo('response Nothing is waiting for approval.');
  expect(answers.slice(0, -1)).toEqual(
    commands.slice(0, -1).map(() => expect.stringContaining('/interrupt')),
  );
  expect(await stack.events(thread, 'MessageReceived')).toEqual([]);
});

test("a command on another user's conversation is 404, and the profile says who asks", async () => {
  const ada = await newUser(stack, 'ada');
  const thread_id = await stack.newThread();
  for (const content of ['/stop', 'yes', '/help'])
    expect((await stack.http('POST', '/api/chat/send', { thread_id, content }, ada)).status).toBe(404);
  expect(await stack.ok('GET', '/api/profile', undefined, ada)).toEqual({
    id: 'ada',
    display_name: 'ada',
    role: 'member',
  });
  expect((await stack.ok('GET', '/api/profile')).role).toBe('admin');
});

test('without the setting, a command is a message', async () => {
  await stack.run('gateway', { THREADLOG_V1_PAGE: '' });
  expect((await stack.play(['Heard.'], { prompt: '/stop' })).turn.response).toBe('Heard.');
  expect(await stack.cli(['gateway'], { THREADLOG_V1_PAGE: 'on' })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('true or false'),
  });
});
