import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { omit } from 'es-toolkit/object';
import { z } from 'zod';
import { testAgent } from '../../libs/testing/src';
import { ROOT, runCli } from '../support/cli';
import { scratchDir, withStack } from '../support/stack';
import { latch } from '../support/until';
import { call, World } from '../support/world';

const model = { provider: 'anthropic', name: 'claude-sonnet-4-5' };
const REFUND = { calls: [['refund', { order: '7' }]] };

let runs;
let chats;
beforeEach(() => ([runs, chats] = [[], []]));
afterEach(() => Promise.all(chats.map((chat) => chat.close())));

const tool = (options) => ({
  execute: (args, ctx) => (runs.push({ args, ctx }), `Refunded ${args.order}.`),
  ...options,
});

async function open(agent, options, others) {
  const chat = await testAgent({ agents: { default: { model, ...agent }, ...others } }, options);
  chats.push(chat);
  return chat;
}

describe('a gate', () => {
  const tools = { refund: tool({ approval: true, parameters: z.object({ order: z.string() }) }) };

  test('holds the tool until it is approved, with no key for the model', async () => {
    const chat = await open({ tools }, { model: [REFUND, { text: 'Done.' }] });
    const paused = await chat.send('Refund order 7');
    expect(paused).toMatchObject({ state: 'paused', response: null, waiting: [] });
    expect(paused.gates).toStrictEqual([
      {
        id: expect.any(String),
        callId: 'call_1',
        name: 'refund',
        agent: 'default',
        arguments: { order: '7' },
      },
    ]);
    expect(runs).toEqual([]);

    const done = await chat.approve(paused.gates[0].id);
    expect(done).toMatchObject({ id: paused.id, state: 'completed', response: 'Done.', gates: [] });
    expect(done.calls).toStrictEqual([
      {
        id: 'call_1',
        name: 'refund',
        agent: 'default',
        arguments: { order: '7' },
        status: 'succeeded',
        output: 'Refunded 7.',
      },
    ]);
    await chat.approve(paused.gates[0].id);
    expect(runs).toHaveLength(1);
  });

  test('that is denied runs nothing, tells the model why, and stays denied', async () => {
    const chat = await open({ tools, instructions: 'Be kind.' }, { model: [REFUND, 'Sorry.'] });
    const [{ id }] = (await chat.send('Refund order 7')).gates;
    await expect(chat.deny(id, 'Too late')).rejects.toThrow('Correct the options of deny');
    const { calls } = await chat.deny(id, { reason: 'Too late' });
    expect(calls).toMatchObject([{ status: 'failed', error: expect.stringContaining('denied') }]);
    expect(chat.requests[1]).toMatchObject({ agent: 'default', instructions: 'Be kind.', tools: ['refund'] });
    expect(chat.requests[1].messages.at(-1)).toEqual({
      role: 'tool',
      name: 'refund',
      text: expect.stringContaining('Too late'),
    });
    await expect(chat.approve(id)).rejects.toThrow('Refused (gate_closed): The gate is closed: denied.');
    expect(runs).toEqual([]);
  });

  test('takes an edit only if it fits the schema, and "always" for the rest of the chat', async () => {
    const chat = await open({ tools }, { model: [REFUND, REFUND, 'Done.'] });
    const [{ id }] = (await chat.send('Refund')).gates;
    await expect(chat.approve(id, { arguments: { order: 8 } })).rejects.toThrow('invalid_arguments');
    const { state } = await chat.approve(id, { arguments: { order: '8' }, always: true });
    expect([state, runs.map(({ args }) => args.order)]).toEqual(['completed', ['8', '7']]);
  });

  test('with approvers is for someone of the tenant with the role, and the tool gets the customer', async () => {
    const ctx = { userId: 'ada', tenant: 'acme', roles: ['supervisor'], context: { plan: 'gold' } };
    const chat = await open(
      { tools: { refund: tool({ approvers: ['supervisor'] }) } },
      { model: [REFUND, REFUND, 'Done.'], ctx },
    );
    const [first] = (await chat.send('Refund')).gates;
    expect(first.approvers).toEqual(['supervisor']);
    await expect(chat.approve(first.id, { by: ctx })).rejects.toThrow('forbidden');
    await expect(chat.approve(first.id, { by: { roles: ['clerk'] } })).rejects.toThrow('Refused');
    const [second] = (await chat.approve(first.id, { by: { roles: ['supervisor'] } })).gates;
    expect((await chat.approve(second.id)).response).toBe('Done.');
    expect(runs).toMatchObject([{ ctx }, { ctx }]);
  });

  test('with approvers needs no tenant, since a chat is of one', async () => {
    const chat = await open(
      { tools: { refund: tool({ approvers: ['supervisor'] }) } },
      { model: [REFUND, 'Done.'], ctx: { userId: 'ada' } },
    );
    const [{ id }] = (await chat.send('Refund')).gates;
    await expect(chat.approve(id, { by: { tenant: 'globex', roles: ['supervisor'] } })).rejects.toThrow(
      'Refused',
    );
    expect((await chat.approve(id, { by: { roles: ['supervisor'] } })).response).toBe('Done.');
  });

  test('says that its call already ran in a turn that was replaced', async () => {
    const chat = await open({ tools }, { model: [REFUND, 'Done.', REFUND] });
    const { id, gates } = await chat.send('Refund');
    await chat.approve(gates[0].id);
    const again = await chat.send('Refund it', { replaces: id });
    expect(again.gates).toMatchObject([{ name: 'refund', alreadyRan: 'succeeded' }]);
  });

  test('queues the next message, which runs once the turn is stopped', async () => {
    const chat = await open({ tools }, { model: [REFUND, 'Hello.'] });
    const paused = await chat.send('Refund');
    expect((await chat.send('Hi')).state).toBe('queued');
    expect(await chat.stop()).toMatchObject({ id: paused.id, state: 'stopped', gates: [] });
    expect(chat.events.at(-1)).toMatchObject({ type: 'ThreadCompleted', data: { response: 'Hello.' } });
    await expect(chat.stop()).rejects.toThrow('No turn is open');
  });
});

test('calls that wait take their results, from the page or from the job', async () => {
  const tools = { ask: { wait: 'client' }, job: tool({ wait: 'callback' }) };
  const chat = await open({ tools }, { model: [{ calls: [['ask'], ['job']] }, 'Done.'] });
  const { waiting, state } = await chat.send('Go');
  expect([state, waiting.map(({ name }) => name), typeof runs[0].ctx.callbackToken]).toEqual([
    'paused',
    ['ask', 'job'],
    'string',
  ]);
  await expect(chat.answer(waiting[0].id, { size: 'M' })).rejects.toThrow('expected { output } or { error }');
  expect((await chat.answer(waiting[0].id, { output: { size: 'M' } })).waiting).toHaveLength(1);
  const { calls, response } = await chat.answer(waiting[1].id, { error: 'Out of stock' });
  expect(calls).toMatchObject([{ output: '{"size":"M"}' }, { error: 'Out of stock' }]);
  expect(response).toBe('Done.');
  await expect(chat.answer(waiting[0].id, { output: 'L' })).rejects.toThrow('already has another result');
});

test('members that run at once each have their own script', async () => {
  const member = { model, tools: { refund: tool() } };
  const scripts = {
    default: [
      {
        calls: [
          ['a', { task: 'A' }],
          ['b', { task: 'B' }],
        ],
      },
      'Both done.',
    ],
    a: [REFUND, 'A done.'],
    b: [{ error: 'Overloaded' }],
  };
  const chat = await open({ members: ['a', 'b'] }, { model: scripts }, { a: member, b: member });
  expect((await chat.send('Go')).calls).toMatchObject([
    { name: 'a', output: 'A done.' },
    { name: 'b', error: 'The model failed: Overloaded' },
    { name: 'refund', agent: 'a', status: 'succeeded' },
  ]);
});

test("the engine's rules hold: schemas, redaction, large outputs, access and limits", async () => {
  const large = 'x'.repeat(100_000);
  const tools = {
    refund: tool({ parameters: z.object({ order: z.string() }) }),
    leak: { execute: () => 'Bearer abcdefghijklmnopqrstuvwxyz0123456789' },
    large: { execute: () => large },
  };
  const steps = [
    { calls: [['refund', { order: 7 }], ['refund', '{"order'], ['missing'], ['leak'], ['large']] },
  ];
  const chat = await open(
    { tools, maxSteps: 1 },
    { model: steps, ctx: {} },
    { staff: { model, access: ['staff'] } },
  );
  const { calls, events, state, error } = await chat.send('Go');
  const reasons = events.filter(({ type }) => type === 'ActionFailed').map(({ data }) => data.reason);
  expect(reasons.sort()).toEqual(['invalid_arguments', 'invalid_arguments', 'unknown_tool']);
  expect(calls[3].output).not.toContain('abcdefgh');
  expect(calls[4].output === large).toBe(true);
  expect([state, error, runs]).toEqual(['failed', expect.stringContaining('maxSteps (1)'), []]);
  await expect(chat.send('Hi', { agent: 'staff' })).rejects.toThrow('forbidden');
});

test('mission tools work on the log in memory', async () => {
  const steps = [
    { calls: [['create_mission', { name: 'Watch', goal: 'Look.' }]] },
    { calls: [['list_missions']] },
    'Set.',
  ];
  const { calls } = await (await open({ missions: true }, { model: steps })).send('Watch this');
  expect(JSON.parse(calls[1].output)).toMatchObject([{ name: 'Watch', goal: 'Look.' }]);
});

test('messages that are sent at once are answered in order, and chats share nothing', async () => {
  const steps = ['One.', 'Two.', 'Three.'];
  const [chat, other] = [await open({}, { model: steps }), await open({}, { model: steps })];
  const turns = await Promise.all([chat.send('1'), chat.send('2'), other.send('1'), chat.send('3')]);
  expect(turns.map(({ response }) => response)).toEqual(['One.', 'Two.', 'One.', 'Three.']);
});

test.each([
  ['close', (chat) => chat.close(), /closed before/],
  ['stop', (chat) => chat.stop(), /^stopped$/],
])('%s aborts a tool that still runs', async (_name, end, ending) => {
  const began = latch();
  const hang = (_args, { signal }) => new Promise(() => began.open(signal));
  const chat = await open({ tools: { hang: { execute: hang } } }, { model: [{ calls: [['hang']] }] });
  const sent = chat.send('Go').then(
    ({ state }) => state,
    ({ message }) => message,
  );
  const signal = await began;
  await end(chat);
  expect([signal.aborted, await sent]).toEqual([true, expect.stringMatching(ending)]);
});

test('a script that is too short fails the test, and names the step', async () => {
  const chat = await open({ tools: { refund: tool() } }, { model: [REFUND] });
  await expect(chat.send('Go')).rejects.toThrow('no step left for model call 2, of the agent "default"');
});

test.each([
  [{}, { model: [{ call: [] }] }, 'model.0: Unrecognized key: "call"'],
  [{}, { model: [{ calls: ['refund', {}] }] }, 'model.0.calls.0: expected a call such as'],
  [{}, { model: { nobody: [] } }, 'model.nobody names no agent'],
  [{}, { model: [], ctx: { user: 'ada' } }, 'ctx: Unrecognized key: "user"'],
  [{ tools: { refund: {} } }, { model: [] }, 'agents.default.tools.refund.execute: expected a function'],
  [{}, {}, 'there is no key; set ANTHROPIC_API_KEY'],
])('the mistake in %j with %j is named', async (agent, options, message) => {
  delete process.env.ANTHROPIC_API_KEY;
  await expect(open(agent, options)).rejects.toThrow(message);
});

test("without a script, the config's own model is called", async () => {
  const world = await new World().start();
  try {
    const chat = await open({
      model: { provider: 'openai-compatible', name: 'm', baseURL: `${world.url}/v1` },
    });
    expect((await chat.send(world.script(['From the server.']))).response).toBe('From the server.');
  } finally {
    world.stop();
  }
});

test('a turn has the events that it has on real servers', () => {
  const tools = { refund: { approval: true } };
  return withStack(
    { config: { tools, agents: { default: { members: ['clerk'] }, clerk: {} } } },
    async (stack) => {
      const task = stack.world.script([[call('refund', { order: '7' }, 'call_2')], 'Paid.'], 'Pay');
      const { thread } = await stack.send([[call('clerk', { task }, 'call_1')], 'Done.'], { prompt: 'Go' });
      await stack.resolve((await stack.openGates(thread))[0], 'approved');
      await stack.settled(thread);

      const steps = [{ calls: [['clerk', { task }]] }, REFUND, 'Paid.', 'Done.'];
      const chat = await testAgent(join(stack.dir, 'threadlog.config.mjs'), { model: steps });
      chats.push(chat);
      await chat.approve((await chat.send('Go')).gates[0].id);
      const ofModelOrMoment =
        /_id$|_at$|_ms$|^(provider|model|usage|cost_usd|finish_reason|provider_metadata)$/;
      const lasting = ({ type, data }) => [
        type,
        omit(
          data,
          Object.keys(data).filter((key) => ofModelOrMoment.test(key)),
        ),
      ];
      expect(chat.events.map(lasting)).toEqual((await stack.events(thread)).map(lasting));
    },
  );
});

describe('init', () => {
  let cwd;
  beforeEach(() => {
    cwd = scratchDir();
    mkdirSync(join(cwd, 'node_modules'));
    symlinkSync(ROOT, join(cwd, 'node_modules/threadlog'));
  });
  afterEach(() => rmSync(cwd, { recursive: true, force: true }));
  const nodeTest = () =>
    promisify(execFile)(process.execPath, ['--test', '--test-reporter=tap'], { cwd, env: {} });

  test.each([[['init']], [['init', '--js']]])(
    '%j writes a test that passes, and fails without the gate',
    async (args) => {
      const { file } = JSON.parse((await runCli([...args, '--json'], { cwd })).stdout);
      expect((await nodeTest()).stdout).toContain('# pass 1');
      writeFileSync(
        join(cwd, file),
        readFileSync(join(cwd, file), 'utf8').replace('approval: true', 'approval: false'),
      );
      await expect(nodeTest()).rejects.toMatchObject({ stdout: expect.stringContaining('# fail 1') });
    },
  );

  test('leaves a test that is there', async () => {
    writeFileSync(join(cwd, 'threadlog.test.mjs'), 'mine');
    expect((await runCli(['init'], { cwd })).stdout).toContain('already exists, and is unchanged');
    expect(readFileSync(join(cwd, 'threadlog.test.mjs'), 'utf8')).toBe('mine');
  });
});
