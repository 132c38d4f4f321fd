import { randomUUID } from 'node:crypto';
import { buildAgents, configSchema, filesOf } from '@threadlog/runtime';
import { InMemory } from '../support/in-memory';
import { Desk } from '../support/long-work';
import { everyServer } from '../support/models';
import { answerIn, Provider } from '../support/provider-streams';
import { exported, playing, replayed } from '../support/replay-cases';
import { scriptedAgents } from '../support/scripted-agents';

let desk;
afterEach(() => desk?.current.stop(0));

const tools = {
  look: { execute: ({ large }) => (large ? 'x'.repeat(70_000) : 'Found.') },
  fail: { execute: () => Promise.reject(new Error('No such order.')) },
  pay: { approval: true, execute: (args) => args },
  onboard: {
    durable: true,
    async execute(_, ctx) {
      await ctx.step('reserve', () => 1);
      await ctx.attach({ filename: 'invoice.csv', data: 'a,b' });
      throw new Error('Declined.');
    },
  },
};
const agent = { tools, instructions: (ctx) => JSON.stringify(ctx) };

async function shownIn({ instructions, messages, tools, outputSchema, readFile }) {
  const files = messages.flatMap(filesOf).map(async (file) => {
    const { filename, media_type, charset } = file;
    return [filename, media_type, charset, (await readFile(file))?.toString('hex')];
  });
  const said = messages.map(({ role, text, isSteer, calls, results }) => [
    [role, text, isSteer],
    calls?.map((call) => [call.call_id, call.action_name, call.arguments_text]),
    results?.map((result) => [result.callId, result.name, result.text, result.isError]),
  ]);
  const offered = tools.map(({ name, description, inputSchema }) => [name, description, inputSchema]);
  return { instructions, said, offered, outputSchema, files: await Promise.all(files) };
}

/** Every turn must be the same from its case and from the log, and the model must be sent the same. */
async function expectRoundTrip(scripts) {
  const cases = await exported(desk.log);
  const replay = async (source) => {
    const shown = [];
    const answer = async (request) => (shown.push(await shownIn(request)), playing(scripts)(request));
    const turns = await replayed(source, await scriptedAgents(answer, desk.config));
    return { shown, turns: turns.map((turn) => ({ ...turn, case: undefined, outlines: undefined })) };
  };
  const fromLog = await replay(desk.log);
  expect(await replay(cases)).toEqual(fromLog);
  expect(fromLog.turns.map(({ outcome }) => outcome)).toEqual(cases.map(() => 'same'));
  return { cases, shown: JSON.stringify(fromLog.shown) };
}

test('gates, failures, long outputs, durable steps, repeats and nested members', async () => {
  const scripts = {
    Go: [
      [
        ['pay', { amount: 86 }, 'a'],
        ['fail', {}, 'b'],
        ['look', { large: true }, 'c'],
      ],
      [
        ['onboard', {}, 'd'],
        ['clerk', { task: 'Outer' }, 'e'],
      ],
      ...['f', 'g', 'h'].map((id) => [['look', {}, id]]),
      'Done.',
    ],
    Outer: [[['clerk', { task: 'Inner' }, 'i']], 'Outer done.'],
    Inner: [[['look', {}, 'j']], 'Inner done.'],
  };
  const member = { ...agent, members: ['clerk'] };
  desk = await Desk.open(playing(scripts), { agents: { default: member, clerk: member } });
  await desk.ask('Go');
  const edit = { resolution: 'approved', arguments: { amount: 80 }, reason: 'No postage.' };
  await desk.command('ResolveGate', { gateId: desk.all('GatePaused')[0].gate_id, ...edit });
  await desk.rest();
  await desk.ask('Thanks');

  const { cases, shown } = await expectRoundTrip(scripts);
  for (const note of ['No postage.', 'Truncated', 'invoice.csv', 'Its steps', 'same call 3 times'])
    expect(shown).toContain(note);
  expect(cases[0].steps[1].calls[1]).toMatchObject({
    name: 'clerk',
    steps: [{ calls: [{ arguments: { task: 'Inner' }, steps: [{ calls: [{ result: 'Found.' }] }] }] }],
    result: 'Outer done.',
  });
});

test("a customer's files, page, grant, schema and steers, and a handoff", async () => {
  const scripts = {
    Go: [
      [['look', {}, 'a']],
      'Early.',
      [['transfer_to_billing', {}, 'b']],
      [['look', { n: 2 }, 'c']],
      'Done.',
    ],
    Shape: ['{"ok": true}'],
  };
  const steering = (step) => async () => (await desk.say('Faster', { isSteer: true }), step);
  const recording = { ...scripts, Go: scripts.Go.map((step, index) => (index < 2 ? steering(step) : step)) };
  const agents = {
    default: { ...agent, handoffs: ['billing'] },
    billing: { ...agent, access: ['customer'] },
  };
  desk = await Desk.open(playing(recording), { agents }, { roles: ['customer'], context: { plan: 'gold' } });
  const file = async (charset, bytes) => {
    const ref = await desk.log.bodies.putBytes(desk.conversationId, Buffer.from(bytes));
    return { id: randomUUID(), media_type: 'text/plain', filename: 'a.txt', charset, ref };
  };
  const files = [
    await file('utf-8', 'Kettle'),
    await file('windows-1252', [0xe9]),
    await file('utf-8', 'Lost'),
  ];
  await desk.ask('Go', { files, pageValues: { locale: 'fr' }, tools: ['look', 'transfer_*'] });
  await desk.log.bodies.remove(files[2].ref.key);
  const ofPage = { name: 'pick', description: 'Asks.', parameters: { type: 'object' } };
  const page = { id: 'm1', intent: 'send', context: 'Order 7 is open.', tools: [ofPage] };
  await desk.ask('Shape', { page, outputSchema: { type: 'object' } });

  const { cases, shown } = await expectRoundTrip(scripts);
  for (const part of ['gold', 'locale', 'Faster', 'Order 7 is open.', 'Asks.']) expect(shown).toContain(part);
  expect(cases.map(({ agent }) => agent)).toEqual(['default', 'billing']);
  expect(cases[0].files).toMatchObject([{ text: 'Kettle' }, { base64: '6Q==' }, { lost_bytes: 4 }]);
});

test('a page that changes in mid-turn, and one that answers only with its next message', async () => {
  const scripts = { Go: [[['home', {}, 'a']], [['cart', {}, 'b']], 'Unseen.'] };
  desk = await Desk.open(playing(scripts), { agents: { default: agent } });
  const at = (name) => ({
    context: `At ${name}.`,
    tools: [{ name, description: name, parameters: { type: 'object' } }],
  });
  await desk.ask('Go', { page: { id: 'm1', intent: 'send', ...at('home') } });
  for (const ofPage of [{ offer: at('cart') }, { hasMovedOn: true }]) {
    const callId = desk.all('ActionWaiting').at(-1).call_id;
    await desk.command('SupplyResult', { callId, atVersion: 0, result: { output: 'Done' }, ...ofPage });
    await desk.rest();
  }

  const { cases, shown } = await expectRoundTrip(scripts);
  expect(cases).toMatchObject([{ page_context: 'At home.', reply: '' }]);
  expect(shown.match(/At \w+\./g)).toEqual(['At home.', 'At cart.']);
});

test.each([true, false])('edits, found tools and a full context, with compact: %s', async (compact) => {
  const scripts = {
    Find: [[['search_tools', { query: 'look' }, 'a']], [['look', {}, 'b']], 'Found it.'],
    Regret: [[['look', { n: 1 }, 'c']], 'Looked.'],
  };
  const own = { ...agent, toolSearch: true, compact, maxContextMessages: 8 };
  desk = await Desk.open(playing(scripts), { agents: { default: own }, isScripted: false });
  await desk.ask('Find');
  const replaces = await desk.say('Regret');
  await desk.rest();
  await desk.ask('Forgotten');
  await desk.ask('Instead', { replaces });
  for (const content of ['One', 'Two', 'Three', 'Four']) await desk.ask(content);

  const { cases, shown } = await expectRoundTrip(scripts);
  expect(shown).toContain('took a message back');
  expect(shown.includes('Notes on the earlier part')).toBe(compact);
  expect(cases.at(-1)).toMatchObject({ found_tools: { default: ['look'] } });
});

describe('without the reasoning and signatures that a case drops', () => {
  const provider = new Provider();
  beforeAll(() => provider.start());
  afterAll(() => provider.stop());

  test.each(['anthropic', 'responses', 'google', 'gemini', 'deepseek', 'moonshot', 'mistral'])(
    '%s takes the history',
    async (server) => {
      const steps = [
        [{ thinking: 'Hm.' }, { call: { name: 'look' } }],
        [{ thinking: 'So.' }, { text: 'Done.' }],
      ];
      provider.prepare();
      provider.respond = ({ api }) => answerIn(api, { blocks: steps[(provider.requests.length - 1) % 2] });
      const config = { agents: { default: { tools, model: everyServer(provider.url)[server] } } };
      const agents = await buildAgents(configSchema.parse(config), '.', {});
      const memory = new InMemory();
      const engine = memory.engine(agents);
      const { conversationId } = await memory.play(engine, 'One');
      await memory.play(engine, 'Two', { conversationId });

      const turns = await replayed(await exported(memory.log), agents);
      expect([turns.map(({ outcome }) => outcome), provider.refusals]).toEqual([['same', 'same'], []]);
    },
  );
});
