import { randomUUID } from 'node:crypto';
import { spansOf } from '@threadlog-apps/cli/tracing/turn-spans';
import { call, calling, Desk } from '../support/long-work';
import { latch, never } from '../support/until';

const DAY = 86_400_000;
const admin = { userId: 'olga', admin: true };
let desk;
afterEach(async () => {
  await desk.current.stop(0);
  expect(desk.errors).toEqual([]);
});

const open = async (model, agent, others) =>
  (desk = await Desk.open(model, { agents: { default: agent, ...others } }));
const durable = (execute) => ({ tools: { work: { durable: true, execute } } });

function traceOf(turnId) {
  const events = desk.logged.filter(({ turnid }) => turnid === turnId);
  const spans = spansOf({ conversationId: desk.conversationId, turnId }, events);
  expect(new Set(spans.map(({ id }) => id)).size).toBe(spans.length);
  const below = (parent, indent) =>
    spans
      .filter((span) => span.parent === parent)
      .flatMap((span) => [
        indent + span.name + (span.error ? `: ${span.error.type}` : ''),
        ...below(span, `${indent}  `),
      ]);
  const named = (name) => spans.find((span) => span.name === name);
  return { spans, root: spans[0], tree: below(undefined, ''), named };
}
const timesOf = (type) =>
  desk.logged.filter((event) => event.type === type).map(({ time }) => Date.parse(time));
const messagesOf = ({ content }, kind) =>
  JSON.parse(content[`gen_ai.${kind}.messages`] ?? '[]').map(({ role, parts }) => [role, parts[0]?.content]);
const marksOf = ({ marks }) => marks.map(({ name }) => name);

test('a durable call is one span over its crashes and sleeps, with its steps inside', async () => {
  let isFirstEngine = true;
  const cutOnce = () => (isFirstEngine ? never() : 'STEP VALUE');
  await open(
    calling(['work']),
    durable(async (_, ctx) => {
      await ctx.step('reserve', () => 'STEP VALUE');
      await ctx.step('check', () => Promise.reject(new Error('No credit.'))).catch(() => {});
      await Promise.allSettled([
        ctx.step('charge', cutOnce, { idempotent: true }),
        ctx.step('ship', cutOnce),
      ]);
      await ctx.sleep('2d');
      await ctx.attach({ filename: 'invoice.csv', data: 'a,b' });
      return 'Done.';
    }),
  );
  const turnId = await desk.say('Go.');
  await desk.untilLogged('ToolStepStarted', 4);
  isFirstEngine = false;
  await desk.deploy();
  expect(desk.errors.splice(0)).toMatchObject([[{}, expect.stringContaining("without a call's result")]]);
  await desk.rest();
  await desk.rest(2 * DAY);

  const { spans, tree, named } = traceOf(turnId);
  expect(tree).toEqual([
    'invoke_agent default',
    '  chat scripted',
    '  execute_tool work',
    '    tool_step reserve',
    '    tool_step check: error',
    '    tool_step charge',
    '    tool_step ship: outcome_unknown',
    '    tool_step sleep#1',
    '  chat scripted',
  ]);
  const work = named('execute_tool work');
  expect(timesOf('ActionStarted')).toHaveLength(3);
  expect([work.start, work.end]).toEqual([timesOf('ActionStarted')[0], ...timesOf('ActionExecuted')]);
  expect(marksOf(work)).toEqual(['file_attached']);
  expect(named('tool_step charge')).toMatchObject({
    start: timesOf('ToolStepStarted')[2],
    end: timesOf('ToolStepCompleted')[1],
    attributes: { 'threadlog.step.attempts': 2, 'threadlog.step.status': 'succeeded' },
  });
  expect(named('tool_step check').error.message).toBe('No credit.');
  expect(named('tool_step sleep#1')).toMatchObject({
    start: timesOf('ToolStepStarted').at(-1),
    end: timesOf('ToolStepCompleted').at(-1),
    attributes: { 'threadlog.step.sleeps_until': desk.all('ActionSleeping')[0].until },
  });
  expect(JSON.stringify(spans)).not.toContain('STEP VALUE');
});

test('a stop ends the steps with their call: a running one is unknown, and a sleep is no error', async () => {
  await open(
    calling(['work']),
    durable((_, ctx) => Promise.all([ctx.step('mail', never), ctx.sleep('1d')])),
  );
  const turnId = await desk.say('Go.');
  await desk.untilLogged('ToolStepStarted', 2);
  desk.aheadMs += 1000;
  await desk.stop();
  await desk.rest();

  const { tree, named } = traceOf(turnId);
  expect(tree.slice(2)).toEqual([
    '  execute_tool work: stopped',
    '    tool_step mail: outcome_unknown',
    '    tool_step sleep#1',
  ]);
  const [end] = timesOf('ActionFailed');
  expect([named('tool_step mail'), named('tool_step sleep#1')]).toMatchObject([
    { end, attributes: { 'threadlog.step.status': 'unknown' } },
    { end, attributes: { 'threadlog.step.status': 'cancelled' } },
  ]);
});

async function steered(steers) {
  const working = latch();
  await open(calling(['work']), { tools: { work: { execute: () => working } } });
  const turnId = await desk.say('Go.');
  await desk.untilLogged('ActionStarted');
  for (const steer of steers) await desk.say(steer, { isSteer: true });
  working.open('Done.');
  await desk.rest();
  return traceOf(turnId).root;
}

test("steers are marked, and are part of their turn's input", async () => {
  const root = await steered(['Skip the EU region', 'And hurry']);
  expect(marksOf(root)).toEqual(['steered', 'steered']);
  expect(messagesOf(root, 'input')).toEqual([
    ['user', 'Go.'],
    ['user', 'Skip the EU region'],
    ['user', 'And hurry'],
  ]);
});

test('many long steers share the room for input', async () => {
  const root = await steered(Array(31).fill('x'.repeat(8192)));
  expect(messagesOf(root, 'input').map(([, text]) => text.length)).toEqual([3, ...Array(31).fill(4096)]);
});

test('each agent that is handed the turn has a span with its own steps', async () => {
  const usage = { input_tokens: 10, output_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0 };
  const bills = [{ provider: 'test', model: 'scripted', usage, cost_usd: '0.5' }];
  const steps = ['transfer_to_billing', 'refund', 'transfer_to_default'];
  const model = () => {
    const name = steps.shift();
    const calls = name ? [{ id: randomUUID(), action_name: name, arguments_text: '{}' }] : [];
    return { text: name ? '' : 'Refunded.', reasoning: [], calls, bills };
  };
  const billing = { handoffs: ['default'], tools: { refund: { execute: () => 'OK' } } };
  await open(model, { handoffs: ['billing'] }, { billing });
  const turnId = await desk.say('Refund it.');
  await desk.rest();

  const { spans, root, tree, named } = traceOf(turnId);
  expect(tree).toEqual([
    'invoke_agent default',
    '  chat scripted',
    '  execute_tool transfer_to_billing',
    '  invoke_agent billing',
    '    chat scripted',
    '    execute_tool refund',
    '    chat scripted',
    '    execute_tool transfer_to_default',
    '  invoke_agent default',
    '    chat scripted',
  ]);
  const [there, back] = timesOf('ConversationAssigned');
  const [end] = timesOf('ThreadCompleted');
  const last = spans.at(-2);
  expect([root, named('invoke_agent billing'), last]).toMatchObject([
    { end, attributes: { 'threadlog.handed_to': 'billing', 'threadlog.usage.input_tokens': 40 } },
    {
      start: there,
      end: back,
      attributes: { 'threadlog.handed_to': 'default', 'threadlog.usage.input_tokens': 20 },
    },
    { start: back, end, attributes: { 'gen_ai.agent.name': 'default', 'threadlog.usage.input_tokens': 10 } },
  ]);
  expect(messagesOf(last, 'output')).toEqual([['assistant', 'Refunded.']]);
});

test("a person's turns invoke no agent, and a reply has its author and no input", async () => {
  await open(() => [call('transfer_to_human')], { handoffs: ['human'] });
  const asking = await desk.say('A person, please.');
  await desk.rest();
  const waiting = await desk.say('Anyone?');
  const reply = randomUUID();
  await desk.command('WriteReply', { caller: admin, messageId: reply, content: 'I am here.' });
  await desk.rest();

  const [asked, waited, replied] = [asking, waiting, reply].map(traceOf);
  expect([asked.tree, waited.tree, replied.tree]).toEqual([
    ['invoke_agent default', '  chat scripted', '  execute_tool transfer_to_human'],
    ['person message'],
    ['person reply'],
  ]);
  expect(asked.root.attributes['threadlog.handed_to']).toBe('human');
  expect(waited.root.attributes).not.toHaveProperty(['gen_ai.agent.name']);
  expect(replied.root.attributes).toMatchObject({ 'threadlog.replied_by': 'olga', 'user.id': 'ada' });
  expect([messagesOf(replied.root, 'input'), messagesOf(replied.root, 'output')]).toEqual([
    [],
    [['assistant', 'I am here.']],
  ]);
});

test("a job's turn names the call that started it, and its input is not the user's", async () => {
  let token;
  const execute = (_, ctx) => void (token = ctx.callbackToken);
  const model = () => (token ? 'Noted.' : [call('render')]);
  await open(model, { tools: { render: { wait: 'callback', background: true, execute } } });
  const turnId = await desk.say('Render it.');
  await desk.rest();
  await desk.callBack(token, { output: 'Rendered.' });
  await desk.rest();

  const { attributes } = traceOf(turnId).named('execute_tool render');
  expect(attributes['threadlog.wait']).toBe('background');
  const { root } = traceOf(desk.all('MessageReceived')[1].turnid);
  expect(root.attributes).toMatchObject({
    'threadlog.job.tool': 'render',
    'threadlog.job.call_id': attributes['gen_ai.tool.call.id'],
    'threadlog.job.turn_id': turnId,
    'threadlog.job.outcome': 'succeeded',
  });
  expect(messagesOf(root, 'input')).toEqual([['tool', expect.stringContaining('Rendered.')]]);
});
