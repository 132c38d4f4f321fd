import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { recordedTurns } from '@threadlog/testing/replay/past-turns';
import { ReplaySpending } from '@threadlog/testing/replay/spending';
import { TurnReplay } from '@threadlog/testing/replay/turn-replay';
import { InMemory } from '../support/in-memory';
import { useOneModel } from '../support/one-model';
import { answerIn } from '../support/provider-streams';
import { scriptedAgents } from '../support/scripted-agents';

const json = JSON.stringify;

/** `args` as a string are the call's text. */
function agentsCalling(args, agent) {
  const call = {
    id: 'c',
    action_name: 'stock',
    arguments_text: typeof args === 'string' ? args : json(args),
  };
  const answer = ({ messages }) =>
    messages.at(-1).role === 'tool' ? 'Done.' : { text: '', reasoning: [], calls: [call], bills: [] };
  return scriptedAgents(answer, { agents: { default: agent } });
}

async function call(parameters, args, options) {
  const ran = [];
  const agent = { tools: { stock: { parameters, execute: (input) => void ran.push(input), ...options } } };
  const memory = new InMemory();
  const newEngine = async () => memory.engine(await agentsCalling(args, agent));
  const message = await memory.play(await newEngine(), 'Go');
  const dataOf = async (wanted) => (await memory.events(message)).find(({ type }) => type === wanted)?.data;
  return { ran, dataOf, memory, message, newEngine, agent };
}

const line = z.object({ sku: z.string(), count: z.int() });
const tree = z.object({
  n: z.number(),
  get kids() {
    return z.array(tree).optional();
  },
});
const order = z.object({
  skus: z.array(z.string()).optional(),
  lines: z.array(line).optional(),
  price: z.number().optional(),
  gift: z.boolean().optional(),
  limit: z.number().nullable().optional(),
  note: z.string().optional(),
  id: z.union([z.string(), z.number()]).optional(),
  anything: z.unknown().optional(),
  scope: z.union([z.literal('all'), z.array(z.string())]).optional(),
  when: z.union([z.string().regex(/^\d\d:\d\d$/), z.number()]).optional(),
  stock: z.record(z.string(), z.number()).optional(),
  point: z.tuple([z.string(), z.number()]).optional(),
  tree: tree.optional(),
  steps: z
    .array(
      z.discriminatedUnion('kind', [
        z.object({ kind: z.literal('pay'), value: z.number() }),
        z.object({ kind: z.literal('say'), value: z.string() }),
      ]),
    )
    .optional(),
  pair: z
    .union([z.object({ a: z.number(), b: z.string() }), z.object({ a: z.string(), b: z.number() })])
    .optional(),
});
const steps = (paid) =>
  Array(20)
    .fill([
      { kind: 'pay', value: paid },
      { kind: 'say', value: '5' },
    ])
    .flat();

describe.each([
  ['zod', order],
  ['JSON Schema', z.toJSONSchema(order, { reused: 'ref' })],
])('with %s', (_name, parameters) => {
  test.each([
    [{ skus: '["K-2"]' }, { skus: ['K-2'] }],
    [json(json({ skus: ['K-2'] })), { skus: ['K-2'] }],
    [json(json(json({ skus: '["K-2"]' }))), { skus: ['K-2'] }],
    [{ skus: json('["K-2"]') }, { skus: ['K-2'] }],
    [{ skus: '\n["7"]\n' }, { skus: ['7'] }],
    [{ lines: [json({ sku: '7', count: '2' })] }, { lines: [{ sku: '7', count: 2 }] }],
    [
      { price: '-1.5', gift: 'false', limit: 'null' },
      { price: -1.5, gift: false, limit: null },
    ],
    [
      { price: '1', note: '[1]', id: '5', anything: '{}' },
      { price: 1, note: '[1]', id: '5', anything: '{}' },
    ],
    [
      { scope: '["a"]', when: '5', id: '5' },
      { scope: ['a'], when: 5, id: '5' },
    ],
    [
      { stock: { a: '1' }, point: ['1', '2'] },
      { stock: { a: 1 }, point: ['1', 2] },
    ],
    [{ tree: { n: 1, kids: '[{"n":"2"}]' } }, { tree: { n: 1, kids: [{ n: 2 }] } }],
    [{ steps: steps('5') }, { steps: steps(5) }],
    [
      { note: '["K-2"]', id: '5' },
      { note: '["K-2"]', id: '5' },
    ],
  ])('the one reading runs, and is logged (%#)', async (args, meant) => {
    const { ran, dataOf } = await call(parameters, args);
    expect([ran, (await dataOf('ActionStarted')).arguments]).toEqual([[meant], meant]);
  });

  test.each([
    ...[
      '12345678901234567890',
      '9007199254740993',
      '007',
      '1.10',
      '1e3',
      '1e999',
      '-0',
      ' 5',
      '',
      '0x10',
      '1,5',
    ].map((price) => ({ price })),
    { gift: 'yes' },
    { gift: '1' },
    { skus: 'K-2' },
    { skus: "['K-2']" },
    { skus: '["K-2"' },
    { skus: '[7]' },
    { note: 7 },
    { lines: [{ sku: 'a', count: '1.5' }] },
    { stock: '{"a":1,"a":2}' },
    { stock: '{"a":12345678901234567890}' },
    '{"price":"1","price":"2"}',
    json('{"price":0.1234567890123456789}'),
    json('["K-2"]'),
    { pair: { a: '1', b: '2' } },
    { price: '1', gift: 'maybe' },
  ])('nothing runs for %j', async (args) => {
    const { ran, dataOf } = await call(parameters, args);
    expect([ran, (await dataOf('ActionFailed')).reason]).toEqual([[], 'invalid_arguments']);
  });
});

test('the schema is asked a bounded number of times, and a reading may not nest too deep', async () => {
  let checks = 0;
  const picky = z.object({ all: z.array(z.unknown()) }).refine(() => checks++ < 0);
  expect((await call(picky, { all: Array(100_000).fill('1') })).ran).toEqual([]);
  expect((await call(picky, { all: Array(5).fill('1') })).ran).toEqual([]);
  expect(checks).toBeLessThan(40);

  const nested = (inner) => `${'{"n":1,"kids":['.repeat(40)}${inner}${']}'.repeat(40)}`;
  expect((await call(tree, nested(json(nested(''))))).ran).toEqual([]);
  expect((await call(tree, nested(json('{"n":1}')))).ran).toHaveLength(1);
});

test('a schema whose unions branch at every level ends the search', async () => {
  const branch = () => ({ type: 'object', properties: { a: { $ref: '#' }, n: { type: 'number' } } });
  const parameters = { anyOf: [branch(), branch()] };
  const schema = {
    '~standard': {
      vendor: 'house',
      validate: () => ({ issues: [{ message: 'No.' }] }),
      jsonSchema: { input: () => parameters },
    },
  };
  const { dataOf } = await call(schema, `${'{"a":'.repeat(100)}{"n":"1"}${'}'.repeat(100)}`);
  expect((await dataOf('ActionFailed')).reason).toBe('invalid_arguments');
});

describe('at a gate', () => {
  const inCents = z.object({
    skus: z.array(z.string()),
    euros: z.number().transform((euros) => euros * 100),
  });

  /** Another engine than the one that opened the gate takes the approval. */
  async function approve(args, edit) {
    const { ran, dataOf, message, newEngine } = await call(inCents, args, { approval: true });
    const gate = await dataOf('GatePaused');
    const engine = await newEngine();
    const { conversationId, caller } = message;
    const decision = { gateId: gate.gate_id, resolution: 'approved', arguments: edit };
    const reply = await engine.handle({ type: 'ResolveGate', conversationId, caller, ...decision });
    await engine.runUntilRest(conversationId);
    return { shown: gate.arguments, started: (await dataOf('ActionStarted'))?.arguments, ran, reply };
  }

  describe.each([{ skus: '["K-2"]', euros: '2' }, json(json({ skus: ['K-2'], euros: 2 }))])('%j', (args) => {
    test('is shown as it then runs', async () => {
      const meant = { skus: ['K-2'], euros: 200 };
      expect(await approve(args)).toMatchObject({ shown: meant, started: meant, ran: [meant] });
    });

    test('can be edited in part', async () => {
      const edit = { skus: ['K-3'], euros: 200 };
      expect(await approve(args, edit)).toMatchObject({ started: edit, ran: [edit] });
    });

    test("an approver's own near miss is refused", async () => {
      const refused = { reply: { refused: 'invalid_arguments' }, ran: [] };
      expect(await approve(args, { skus: '["K-2"]', euros: 200 })).toMatchObject(refused);
    });
  });
});

test("an MCP server's tool gets the reading", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'threadlog-near-miss-'));
  const pages = join(folder, 'pages.json');
  writeFileSync(pages, json([[{ name: 'stock', inputSchema: z.toJSONSchema(order) }]]));
  const shop = {
    command: process.execPath,
    args: [join(__dirname, '../support/odd-mcp-server.mjs'), pages],
    approval: false,
  };
  const agents = await agentsCalling({ skus: '["K-2"]' }, { mcpServers: { shop } });
  try {
    agents.startMcpServers(() => {});
    const memory = new InMemory();
    const events = await memory.events(await memory.play(memory.engine(agents), 'Go'));
    expect(events.filter(({ type }) => type.startsWith('Action')).map(({ data }) => data)).toMatchObject([
      { arguments: { skus: ['K-2'] } },
      { output: 'stock ran' },
    ]);
  } finally {
    await agents.close();
    rmSync(folder, { recursive: true });
  }
});

test.each([
  [{ skus: '["K-2"]' }, { skus: ['K-2'] }, 'same'],
  [{ skus: ['K-2'] }, json(json({ skus: ['K-2'] })), 'same'],
  [{ skus: '["K-2"]' }, { skus: '["K-3"]' }, 'calls_changed'],
  [{ id: 5 }, { id: '5' }, 'calls_changed'],
])('a replay compares what would run: %j and %j', async (before, after, outcome) => {
  const { memory, message, agent, ran } = await call(order, before);
  const [recorded] = recordedTurns(
    await memory.log.read(message.conversationId),
    new Set([message.messageId]),
  );
  const agents = await agentsCalling(after, agent);
  const parts = { agents, spending: new ReplaySpending(agents), signal: new AbortController().signal };
  const replayed = await new TurnReplay(recorded, 'default', parts).run();
  expect([replayed.outcome, replayed.outlines.before.lines[0].argumentsText]).toEqual([
    outcome,
    json(ran[0]),
  ]);
});

describe('the model', () => {
  const { provider, play } = useOneModel();

  test('is shown arguments that it encoded twice as an object', async () => {
    const model = { provider: 'openai-compatible', name: 'house-model', baseURL: provider.url };
    const asks = answerIn('chat', { blocks: [{ call: { name: 'stock', args: json('{"skus":["K-2"]}') } }] });
    const tools = { stock: { parameters: order, execute: () => 'Three.' } };
    const { body } = await play({ model, tools }, asks, answerIn('chat', { blocks: [{ text: 'Three.' }] }));
    expect(body.messages.slice(1)).toMatchObject([
      { tool_calls: [{ function: { arguments: '{"skus":["K-2"]}' } }] },
      { content: 'Three.' },
    ]);
  });
});
