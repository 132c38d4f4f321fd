import { omit } from 'es-toolkit/object';
import { ChatInputs } from '@threadlog-apps/cli/tracing/chat-inputs';
import { inRequests } from '@threadlog-apps/cli/tracing/otlp';
import { spansOf } from '@threadlog-apps/cli/tracing/turn-spans';
import { endsThread } from '@threadlog/events';
import { buildAgents, builtIn, ModelError } from '@threadlog/runtime';
import { call, Desk } from '../support/long-work';
import { checkedWithoutModels } from '../support/scripted-agents';
import { latch, never } from '../support/until';

const usage = { input_tokens: 10, output_tokens: 5, cache_read_tokens: 2, cache_write_tokens: 1 };
const fails = (kind, retryAfterMs) => () =>
  Promise.reject(new ModelError('PRIVATE cause', kind, retryAfterMs));
const look = { look: { execute: ({ n = '' }) => `seen ${n}` } };

let desk, chats, eventsRead;
afterEach(() => desk.current.stop(0));

/** Every model takes its next step from `script`, a list or a function. An answer of `main` costs $0.25. */
async function open(script, agents = { default: {} }, fallbacks = []) {
  const complete = async (request) => {
    const next = Array.isArray(script) ? script.shift() : script;
    const step = typeof next === 'function' ? await next(request) : next;
    const asked = typeof step === 'string' ? [] : step;
    const calls = asked.map(({ id, name, args }) => ({
      id,
      action_name: name,
      arguments_text: JSON.stringify(args),
    }));
    return {
      text: typeof step === 'string' ? step : '',
      reasoning: [],
      calls,
      bills: [{ usage }],
    };
  };
  const model = (name) => builtIn({ provider: 'test', name, isScripted: true, complete, mediaTypes: [] });
  const config = checkedWithoutModels({ agents });
  for (const agent of Object.values(config.agents))
    Object.assign(agent, {
      price: { input: 0, output: 50_000 },
      model: model('main'),
      fallbackModels: fallbacks.map(model),
    });
  desk = await Desk.open(() => '', {});
  await desk.current.stop(0);
  desk.current = desk.engine(await buildAgents(config, '.', {}), { clock: desk.clock });
  eventsRead = 0;
  const readUpTo = async (...range) => {
    const read = await desk.log.readUpTo(...range);
    eventsRead += read.length;
    return read;
  };
  chats = new ChatInputs({ readUpTo, state: desk.log.state });
}

/** Of the last turn that has ended. `change` stands for another writer of its events. */
async function trace(change = (event) => event) {
  const end = (await desk.log.read(desk.conversationId)).findLast(({ event }) => endsThread(event));
  const turnId = end.event.turnid;
  const events = desk.logged.filter(({ turnid }) => turnid === turnId).map(change);
  const { inputs, keep } = await chats.of(end, events);
  keep();
  const spans = spansOf({ conversationId: desk.conversationId, turnId }, events, inputs);
  const calls = spans.filter(({ isClient }) => isClient);
  const sum = (name) =>
    spans.reduce((all, { attributes }) => all + (attributes[`gen_ai.usage.${name}`] ?? 0), 0);
  const { usage: tokens, cost_usd } = events.at(-1).data;
  expect(
    ['input_tokens', 'output_tokens', 'cache_read.input_tokens', 'cache_creation.input_tokens', 'cost'].map(
      sum,
    ),
  ).toEqual([
    tokens.input_tokens,
    tokens.output_tokens,
    tokens.cache_read_tokens,
    tokens.cache_write_tokens,
    Number(cost_usd),
  ]);
  expect(new Set(spans.map(({ id }) => id)).size).toBe(spans.length);
  expect(spans.filter(({ start, end: last }) => !(start <= last))).toEqual([]);
  expect(JSON.stringify(spans.map(({ attributes }) => attributes))).not.toContain('PRIVATE');
  const outline = calls.map(({ name, error }) => name + (error ? `: ${error.type}` : ''));
  return {
    spans,
    calls,
    outline,
    tokens: calls.map(({ attributes }) => attributes['gen_ai.usage.input_tokens']),
  };
}
const play = async (message = 'Go.') => (await desk.ask(message), trace());
const withoutRequests = (event) => ({ ...event, data: omit(event.data, ['failed_requests']) });
const inputOf = ({ content }) => JSON.parse(content['gen_ai.input.messages']);
const linesOf = (span) =>
  inputOf(span).map(
    ({ role, parts }) => `${role}: ${parts.map((part) => part.content ?? part.response ?? part.name).join()}`,
  );

describe('tokens and cost', () => {
  test('are counted once with a member and a handoff, whose spans keep their totals under other names', async () => {
    await open([[call('clerk', { task: 'File it.' })], 'Filed.', [call('transfer_to_billing')], 'Paid.'], {
      default: { members: ['clerk'], handoffs: ['billing'] },
      clerk: {},
      billing: {},
    });
    const { spans, calls } = await play();
    expect(spans[0].attributes).toMatchObject({
      'threadlog.usage.input_tokens': 40,
      'threadlog.cost_usd': 1,
    });
    expect(linesOf(calls[1])).toEqual(['user: File it.']);
    expect(desk.all('StepCompleted').filter(({ failed_requests }) => failed_requests)).toEqual([]);
  });

  test('of a step that was never stored are on the request that was paid for', async () => {
    await open(['', fails('refused')]);
    expect(await play()).toMatchObject({
      outline: ['chat main: unusable', 'chat main: refused'],
      tokens: [10, undefined],
    });
  });

  test('of an answer with too many calls are on a span of its own', async () => {
    await open([fails('garbled'), [call('look')]], { default: { tools: look, maxToolCalls: 0 } });
    expect(await play()).toMatchObject({
      outline: ['chat main: garbled', 'chat main'],
      tokens: [undefined, 10],
    });
  });

  test.each([
    ['was refused after a paid try', ['', fails('refused')], ['chat main: unusable', 'chat main: refused']],
    ['asked for too many calls', [[call('look')]], ['chat main']],
  ])("of a member's step that %s are in the turn's totals", async (_, ofMember, outline) => {
    await open([[call('clerk', { task: 'File it.' })], ...ofMember, 'It failed.'], {
      default: { members: ['clerk'] },
      clerk: { tools: look, maxToolCalls: 0 },
    });
    const { spans, ...traced } = await play();
    expect(traced.outline).toEqual(['chat main', ...outline, 'chat main']);
    const costs = spans
      .filter(({ name }) => name.startsWith('invoke_agent'))
      .map(({ attributes }) => attributes['threadlog.cost_usd']);
    expect(costs).toEqual([0.75, 0.25]);
  });

  test.each([
    ['its own', [], 0.25],
    ["a member's", [[call('clerk', { task: 'File it.' })]], 0.5],
  ])('of the paid tries at %s step count when a turn is stopped', async (_, before, usd) => {
    const asked = latch();
    await open([...before, '', () => (asked.open(), never())], {
      default: { members: ['clerk'] },
      clerk: {},
    });
    await desk.say('Go.');
    await asked;
    await desk.stop();
    await desk.rest();
    expect((await trace()).spans[0].attributes['threadlog.cost_usd']).toBe(usd);
  });

  test("of a member's failed steps use up the budget above it", async () => {
    const delegate = () => [call('clerk', { task: 'File it.' })];
    await open([delegate(), [call('look')], delegate(), [call('look')], 'Done.'], {
      default: { members: ['clerk'], budgetUsd: 0.5 },
      clerk: { tools: look, maxToolCalls: 0 },
    });
    await desk.ask('Go.');
    expect(desk.all('ThreadFailed')).toMatchObject([{ reason: 'budget_exceeded', cost_usd: '0.5' }]);
  });

  test('that a recorded turn gives only at its end are on its last call', async () => {
    await open([[call('look')], 'Done.'], { default: { tools: look } });
    await desk.ask('Go.');
    const none = { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0 };
    const asRecorded = {
      MessageReceived: { external: true },
      StepCompleted: { usage: none, cost_usd: null },
    };
    const { tokens } = await trace((event) => ({
      ...event,
      data: { ...event.data, ...asRecorded[event.type] },
    }));
    expect(tokens).toEqual([0, 20]);
  });
});

describe('a failed request has a span', () => {
  test('with its own model and times, before that of the answer', async () => {
    const slowly = (ms, next) => () => ((desk.aheadMs += ms), next());
    await open([slowly(3000, fails('exhausted')), slowly(5000, () => 'Hi.')], undefined, ['spare']);
    const { outline, calls } = await play();
    expect(outline).toEqual(['chat main: exhausted', 'chat spare']);
    expect(calls.map(({ start, end }) => Math.floor((end - start) / 1000))).toEqual([3, 5]);
    expect(calls[1].start).toBe(calls[0].end);
    expect(calls[0].attributes).toMatchObject({
      'gen_ai.provider.name': 'test',
      'gen_ai.request.model': 'main',
    });
    expect(calls.map(linesOf)).toEqual([['user: Go.'], ['user: Go.']]);
    expect(JSON.stringify(desk.all('StepCompleted'))).not.toContain('PRIVATE');
  });

  test('if it timed out, though its model never settles', async () => {
    await open([never, never], { default: { modelTimeoutMs: 30 } }, ['spare']);
    expect((await play()).outline).toEqual(['chat main: timeout', 'chat spare: timeout']);
  });

  test('if it led to a wait', async () => {
    await open(['', fails('passing', 30_000)]);
    await desk.say('Go.');
    await desk.untilLogged('StepWaiting');
    await desk.stop();
    await desk.rest();
    expect(await trace()).toMatchObject({
      outline: ['chat main: unusable', 'chat main: passing'],
      tokens: [10, undefined],
    });
  });

  test('if it overflowed, and the summary that follows has what it covers', async () => {
    const long = 'x'.repeat(3000);
    await open(['A.', 'B.', fails('overflow'), 'Notes.', 'C.'], { default: { compact: true } });
    await desk.ask(long);
    await desk.ask(long);
    const { outline, calls } = await play();
    expect(outline).toEqual(['chat main: overflow', 'chat main', 'chat main']);
    expect(linesOf(calls[1]).slice(0, 2)).toEqual([`user: ${long}`, 'assistant: A.']);
    expect(linesOf(calls[1])).not.toContain('user: Go.');
    expect(linesOf(calls[2])[0]).toContain('Notes.');
  });

  test('if it was stopped', async () => {
    const asked = latch();
    await open([() => (asked.open(), never())]);
    await desk.say('Go.');
    await asked;
    await desk.stop();
    await desk.rest();
    expect((await trace()).outline).toEqual(['chat main: stopped']);
  });

  test("under its member's, and also where the events list no requests", async () => {
    await open([[call('clerk', { task: 'File it.' })], fails('refused'), fails('filtered')], {
      default: { members: ['clerk'] },
      clerk: {},
    });
    const { outline, calls } = await play();
    expect(outline).toEqual(['chat main', 'chat main: refused', 'chat main: filtered']);
    expect([calls[1].parent.name, linesOf(calls[1])]).toEqual(['invoke_agent clerk', ['user: File it.']]);
    expect((await trace(withoutRequests)).outline).toEqual([
      'chat main',
      'chat: model_error',
      'chat main: model_error',
    ]);
  });

  test('for each of the latest 32 tries of a step', async () => {
    await open('', { default: { maxRetries: 40 } });
    const { outline, tokens } = await play();
    expect([outline, tokens.at(-1)]).toEqual([Array(32).fill('chat main: unusable'), 410]);
  });
});

describe("a chat span's input", () => {
  test('has the instructions, earlier turns, steps and steers', async () => {
    const working = latch();
    const asked = call('work', { n: 1 });
    await open(['Hello.', [asked], 'Done.'], {
      default: {
        instructions: ({ userId }) => `Serve ${userId}.`,
        tools: { work: { execute: () => working } },
      },
    });
    await play('Hi.');
    await desk.say('Go.');
    await desk.untilLogged('ActionStarted');
    await desk.say('Hurry.', { isSteer: true });
    working.open('Worked.');
    await desk.rest();
    const { calls } = await trace();
    const said = (role, content) => ({ role, parts: [{ type: 'text', content }] });
    expect(inputOf(calls[1])).toEqual([
      said('user', 'Hi.'),
      said('assistant', 'Hello.'),
      said('user', 'Go.'),
      { role: 'assistant', parts: [{ type: 'tool_call', id: asked.id, name: 'work', arguments: { n: 1 } }] },
      { role: 'tool', parts: [{ type: 'tool_call_response', id: asked.id, response: 'Worked.' }] },
      said('user', 'Hurry.'),
    ]);
    expect(JSON.parse(calls[1].content['gen_ai.system_instructions'])).toEqual([
      { type: 'text', content: 'Serve ada.' },
    ]);
    expect(calls[1].content['threadlog.input.is_cut']).toBeUndefined();
  });

  test("has no value of a durable tool's steps", async () => {
    const execute = async (_, ctx) => {
      await ctx.step('reserve', () => 'STEP VALUE');
      throw new Error('No credit.');
    };
    await open([[call('work')], 'Sorry.'], { default: { tools: { work: { durable: true, execute } } } });
    const { spans, calls } = await play();
    expect(linesOf(calls[1]).at(-1)).toContain('No credit.');
    expect(JSON.stringify(spans)).not.toContain('STEP VALUE');
  });

  test('has the latest turns of a long conversation, of which each event is read once', async () => {
    await open('OK.', { default: { instructions: 'Be brief.' } });
    let last;
    for (let turn = 1; turn <= 25; turn++) [last] = (await play(`Turn ${turn}`)).calls;
    expect(eventsRead).toBe(desk.logged.length);
    expect([linesOf(last)[0], linesOf(last).length]).toEqual(['user: Turn 5', 41]);
    expect(last.content).toMatchObject({
      'threadlog.input.is_cut': true,
      'gen_ai.system_instructions': expect.stringContaining('Be brief.'),
    });
    expect((await trace()).calls[0].content).toEqual(last.content);
  });

  test('keeps the newest of a long turn, in requests that a receiver takes', async () => {
    const STEPS = 120;
    let n = 0;
    const tools = { look: { execute: (args) => `${args.n} ${'"\u0001é'.repeat(1000)}` } };
    await open(() => (n < STEPS ? [call('look', { n: ++n })] : 'Done.'), {
      default: { tools, maxSteps: STEPS + 1 },
    });
    const { spans, calls } = await play();
    expect(calls.slice(1).map((chat) => parseInt(inputOf(chat).at(-1).parts[0].response))).toEqual(
      Array.from({ length: STEPS }, (_, index) => index + 1),
    );
    const inputs = calls.map(({ content }) => content['gen_ai.input.messages']);
    expect(Buffer.byteLength(inputs.join(''))).toBeLessThanOrEqual(2 * 1024 * 1024);
    const requests = [...inRequests(spans.map(({ content }) => ({ attributes: content })))];
    expect(requests.flat()).toHaveLength(spans.length);
    for (const request of requests)
      expect(Buffer.byteLength(JSON.stringify(request))).toBeLessThan(1.01 * 1024 * 1024);
  });
});
