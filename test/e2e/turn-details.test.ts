import { recordTurn } from '@threadlog/sdk';
import { clientOf, collect } from '../support/sse';
import { TOKEN, useStack } from '../support/stack';
import { call } from '../support/world';

const output = { type: 'object', properties: { score: { type: 'number' } }, required: ['score'] };
const stack = useStack({
  config: {
    autoApprove: true,
    tools: { echo: {}, pay: { approval: true } },
    agents: { default: { members: ['judge', 'clerk'] }, judge: { output }, clerk: {} },
  },
});
beforeAll(() => (stack.world.handlers.echo = ({ value }) => value));

const delegate = (member, steps) => call(member, { task: stack.world.script(steps) });
const record = (options) => recordTurn({ url: stack.gateway.url, token: TOKEN, message: 'Hi', ...options });
const flatOf = (thread, turnId) => collect(clientOf(stack).flat(thread, turnId));

test('autoApprove opens no gate, and the engine warns of it', async () => {
  const { thread, turn } = await stack.play([[call('pay')], 'Paid.']);
  expect([turn.tool_calls[0].result_preview, await stack.events(thread, 'GatePaused')]).toEqual([
    'pay done',
    [],
  ]);
  expect(stack.engine.stderr).toContain('autoApprove is set');
});

test("a tool is told its run's id", async () => {
  const { thread } = await stack.play([
    [call('pay')],
    [delegate('clerk', [[call('pay')], 'Paid.'])],
    'Done.',
  ]);
  const { items } = await clientOf(stack).executions({ threadId: thread });
  const logged = items.filter(({ tool_name }) => tool_name === 'pay').map(({ execution_id }) => execution_id);
  expect(new Set(logged).size).toBe(2);
  expect(stack.world.runsIn(thread).map(({ executionId }) => executionId)).toEqual(logged);
});

test('an execution gives an output that is JSON parsed as well, unless it is cut', async () => {
  const large = { rows: 'x'.repeat(70_000) };
  const values = [{ a: [1] }, 42, 'plain', '{"cut', '', large];
  const { thread } = await stack.play([values.map((value) => call('echo', { value })), 'Done.']);
  const { executions } = (await clientOf(stack).state(thread)).turns[0];

  expect(executions.map(({ output_parsed }) => output_parsed)).toEqual([{ a: [1] }, 42, ...Array(4)]);
  expect((await clientOf(stack).execution(executions[5].id)).output_parsed).toEqual(large);
});

test("the agent-step protocol lists the members' runs at the end, and parses a structured one", async () => {
  const steps = [[delegate('judge', ['{"score": 7}'])], [delegate('clerk', ['Filed.'])], 'Done.'];
  const frames = await collect(
    clientOf(stack).sendAndStream(await stack.newThread(), stack.world.script(steps)),
  );
  const dataOf = (wanted) => frames.flatMap(({ type, data }) => (type === wanted ? data : []));

  const [judge, clerk] = dataOf('agent_step_start');
  expect(dataOf('agent_step_complete').map((data) => data.structured_output)).toEqual([
    { score: 7 },
    undefined,
  ]);
  expect(dataOf('complete')[0].message.agent_steps).toEqual([
    { agent_name: 'judge', content: '{"score": 7}', is_structured: true, timestamp: judge.timestamp },
    { agent_name: 'clerk', content: 'Filed.', is_structured: false, timestamp: clerk.timestamp },
  ]);
});

test('flat events name the provider and the model when the first call fails', async () => {
  const { thread, turnId } = await stack.play([(_body, response) => void response.writeHead(400).end('{}')]);
  expect(await flatOf(thread, turnId)).toMatchObject([
    { type: 'error', provider: 'openai-compatible', model: 'scripted' },
  ]);

  const recorded = record({ provider: 'acme', model: 'm1' });
  await recorded.onError(new Error('Down.'));
  expect(await flatOf(recorded.conversationId, recorded.turnId)).toMatchObject([
    { type: 'error', provider: 'acme', model: 'm1' },
  ]);
});

test("a recorded tool's type and server reach the tables and flat events, from its start or its end", async () => {
  const mcp = { toolName: 'read', toolType: 'mcp', serverName: 'files' };
  const turn = record();
  turn.onToolStart({ toolCallId: 'a', ...mcp });
  turn.onToolEnd({ toolCallId: 'a', toolResult: 'ok' });
  turn.onToolEnd({ toolCallId: 'b', ...mcp, toolResult: 'ok' });
  turn.onToolError({ toolCallId: 'c', toolName: 'own', toolType: 'function', toolError: 'no' });
  await turn.onDone();

  const { items } = await clientOf(stack).executions({ threadId: turn.conversationId });
  expect(items.map((one) => `${one.tool_type} ${one.server_name}`)).toEqual([
    'mcp files',
    'mcp files',
    'local null',
  ]);
  const tools = (await flatOf(turn.conversationId, turn.turnId)).flatMap(({ tool }) => tool ?? []);
  expect(tools.slice(0, 3)).toMatchObject([mcp, mcp, mcp]);
});

test('a recorded reply that only ThreadCompleted has reaches flat events and the next context', async () => {
  const thread = await stack.newThread();
  const { turn_id } = await stack.ok('POST', `/api/conversations/${thread}/events`, {
    turn_id: 'recorded',
    message: 'Hi',
    events: [
      { type: 'StepCompleted', data: { text: 'Looking. ', calls: [{ call_id: 'a', action_name: 'echo' }] } },
      { type: 'ActionExecuted', data: { call_id: 'a', output: 'ok' } },
      { type: 'ThreadCompleted', data: { response: 'Found it.' } },
    ],
  });
  const { prompt } = await stack.play(['Next.'], { thread });

  expect((await flatOf(thread, turn_id)).map(({ chunk }) => chunk).join('')).toBe('Looking. Found it.');
  expect(stack.world.requestsFor(prompt)[0].messages.at(-2)).toMatchObject({
    role: 'assistant',
    content: 'Found it.',
  });
});
