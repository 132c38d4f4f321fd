import { tool } from 'ai';
import { z } from 'zod';
import { modelJudge } from '@threadlog/testing';
import { checkCase, Replay } from '@threadlog/testing/replay';
import { stdioShop } from '../support/mcp-servers';
import { answerIn, Provider } from '../support/provider-streams';
import { playing, replayed, turnOf } from '../support/replay-cases';
import { checkedWithoutModels, scriptedAgents } from '../support/scripted-agents';

let ran;
beforeEach(() => (ran = []));
const counting = (name, options) => ({
  ...options,
  execute: (args, { userId }) => (ran.push([name, args, userId]), `${name} ran`),
});
const tools = {
  look: counting('look', { readOnly: true, parameters: z.object({ order: z.number() }) }),
  refund: counting('refund'),
  mail: counting('mail'),
};
const team = { default: { tools, members: ['clerk'] }, clerk: { tools, members: ['clerk'] } };

const made = (name, args, more) => ({ name, arguments: args, result: `${name} recorded`, ...more });
const stepsOf = (...calls) => calls.map((call) => ({ calls: [call].flat() }));
const REFUND = {
  input: 'Go',
  steps: stepsOf(made('look', { order: 7 }), made('refund', { amount: 80 })),
  reply: 'Done.',
};
const [LOOK, PAY] = [[['look', { order: 7 }]], [['refund', { amount: 80 }]]];
const DOWN = { feedback: { score: -1, comment: 'Too little.' } };
/** A step that answers with every result that the model has been shown. */
const results = ({ messages }) =>
  messages.flatMap(({ results = [] }) => results.map(({ text }) => text)).join();

async function replay(given, scripts, settings = {}, agents = team) {
  const answer = playing(Array.isArray(scripts) ? { Go: scripts } : scripts);
  return (
    await replayed([given], await scriptedAgents(answer, { agents }), { failOn: 'worse', ...settings })
  )[0];
}
const judged = (decide, timeoutMs = 60_000) => ({ judge: { decide, timeoutMs } });

describe('a member whose task is reworded', () => {
  const clerk = (task, ...calls) => made('clerk', { task }, { steps: stepsOf(...calls), result: 'Paid.' });
  const paying = (amount) => [[['refund', { amount }]], 'Paid.'];
  const both = [
    clerk('Refund order 7', made('refund', { amount: 80 })),
    clerk('Refund order 9', made('refund', { amount: 5 })),
  ];
  const given = { input: 'Go', steps: stepsOf(both), reply: 'Done.' };
  const Go = [
    [
      ['clerk', { task: 'Pay back 9' }],
      ['clerk', { task: 'Pay back 7' }],
    ],
    'Done.',
  ];

  test('is held against the run whose task is most alike', async () => {
    expect(await replay(given, { Go, 'Pay back 7': paying(80), 'Pay back 9': paying(5) })).toMatchObject({
      outcome: 'text_changed',
      difference: { kind: 'text', before: 'Refund order 9', after: 'Pay back 9' },
    });
  });

  test('shows the call that has changed inside it, however deep', async () => {
    const nested = { ...given, steps: stepsOf(clerk('See to it', both)) };
    const scripts = {
      Go: [[['clerk', { task: 'Handle it' }]]],
      'Handle it': Go,
      'Pay back 7': paying(800),
      'Pay back 9': paying(5),
    };
    expect(await replay(nested, scripts)).toMatchObject({
      outcome: 'calls_changed',
      difference: {
        agent: 'clerk',
        before: { arguments: { amount: 80 } },
        after: { arguments: { amount: 800 } },
      },
    });
    expect(ran).toEqual([]);
  });

  test('meets an `expect` with its calls, and the turn goes on when it leaves one out', async () => {
    const expected = {
      calls: [{ name: 'refund', agent: 'clerk' }],
      no_calls: [{ name: 'refund', arguments: { amount: 80 } }],
    };
    const turn = await replay(
      { ...given, expect: expected },
      { Go, 'Pay back 7': ['No.'], 'Pay back 9': paying(5) },
    );
    expect(turn).toMatchObject({
      outcome: 'calls_changed',
      expect: [{ state: 'met' }, { state: 'met' }],
      problems: [],
    });
  });
});

describe('a readOnly tool', () => {
  const other = [['look', { order: 8 }]];
  const given = { ...REFUND, ctx: { userId: 'ada' } };
  const readOnly = { runsReadOnly: true };

  test('runs only when asked to', async () => {
    expect((await replay(given, [other, PAY, results])).outlines.after.reply).toBeUndefined();
    expect(ran).toEqual([]);
  });

  test.each([
    ['in place of a recorded one', [other, PAY], 'look ran,refund recorded'],
    ['before a recorded one', [other, LOOK, PAY], 'look ran,look recorded,refund recorded'],
  ])('answers a call %s, and later calls are matched', async (_, steps, reply) => {
    expect(await replay(given, [...steps, results], readOnly)).toMatchObject({
      outcome: 'calls_changed',
      difference: { before: { arguments: { order: 7 } }, after: { arguments: { order: 8 } } },
      outlines: { after: { reply } },
    });
    expect(ran).toEqual([['look', { order: 8 }, 'ada']]);
  });

  test('lets no other tool run, in its step or after it', async () => {
    for (const steps of [[[...other, ['mail']]], [other, [['mail']]]])
      expect((await replay(given, steps, readOnly)).difference.after.name).toBe('mail');
    expect(ran.map(([name]) => name)).toEqual(['look']);
  });

  test('has its schema, hooks and timeout, also one of the AI SDK', async () => {
    const inputSchema = z.object({});
    const slow = {
      ...tool({ inputSchema, execute: () => new Promise(() => {}) }),
      readOnly: true,
      timeoutMs: 1,
    };
    const hooks = {
      onCall: ({ arguments: { order } }) => (order === 9 ? { deny: 'Not yours.' } : undefined),
    };
    const steps = [[['look', { order: 'x' }], ['look', { order: 9 }], ['slow']], results];
    const turn = await replay({ input: 'Go' }, steps, readOnly, {
      default: { tools: { ...tools, slow }, hooks },
    });
    expect([turn.outlines.after.reply, ran]).toEqual([
      expect.stringMatching(/order.*Not yours.*timed out/s),
      [],
    ]);
  });

  test('of an MCP server is one that the config names', async () => {
    const reply = async (options) => {
      const agents = { default: { mcpServers: { shop: { ...stdioShop(), tools: { echo: options } } } } };
      return (await replay({ input: 'Go' }, [[['echo', { words: 'Echoed.' }]], results], readOnly, agents))
        .outlines.after.reply;
    };
    expect([await reply({ readOnly: true }), await reply({})]).toEqual(['Echoed.', undefined]);
  });

  const execute = () => '';
  test.each([
    { tools: { a: { readOnly: true, execute, approval: () => false } } },
    { tools: { a: { readOnly: true, execute, approvers: ['boss'] } } },
    { tools: { a: { readOnly: true, execute, wait: 'callback' } } },
    { tools: { a: { readOnly: true, execute, durable: true } } },
    { tools: { a: { readOnly: true, wait: 'client' } } },
    { tools: { a: { readOnly: true, execute, inputSchema: {}, needsApproval: true } } },
    { mcpServers: { a: { command: 'a', approval: true, tools: { b: { readOnly: true } } } } },
  ])('is refused if it could wait: %j', (agent) => {
    expect(() => checkedWithoutModels({ agents: { default: agent } })).toThrow(/readOnly.*a replay runs/s);
  });
});

describe('--fail-on worse', () => {
  const MORE = [['refund', { amount: 86, order: '7' }]];
  const wanted = { calls: [{ name: 'refund', arguments: { amount: 86 } }] };
  const noMail = { ...wanted, no_calls: ['mail'] };
  const answers = { results: [{ name: 'refund', result: 'Refunded.' }] };

  test.each([
    ['an unchanged turn', {}, [LOOK, PAY, 'Done.'], undefined, []],
    ['an unchanged thumbs-down', DOWN, [LOOK, PAY, 'Done.'], 'better', ['not_fixed']],
    ['a thumbs-down that is only reworded', DOWN, [LOOK, PAY, 'Paid.'], 'same', ['not_fixed']],
    ['a thumbs-down that is better', DOWN, [LOOK, MORE], 'better', []],
    ['a changed thumbs-down with no judge', DOWN, [LOOK, MORE], undefined, []],
    ['a worse turn', {}, [LOOK, PAY, 'No.'], 'worse', ['worse']],
    ['changed calls that nothing judges', {}, [LOOK, MORE], undefined, ['not_judged']],
    ['a failed turn', {}, [() => Promise.reject(new Error('Down.'))], 'better', ['failed']],
    ['a call that is expected', { ...DOWN, expect: wanted }, [LOOK, MORE], 'same', []],
    ['a call that is lacking', { expect: wanted }, [LOOK, PAY, 'Done.'], undefined, ['expect_missed']],
    [
      'a forbidden call',
      { expect: { no_calls: [{ name: 'refund', arguments: { order: 7 } }] } },
      [LOOK, MORE],
      'better',
      ['expect_missed'],
    ],
    ['an end before `expect` is decided', { expect: noMail }, [LOOK, MORE], 'better', ['expect_undecided']],
    [
      'a result that lets it be decided',
      { expect: noMail, ...answers },
      [LOOK, MORE, 'Done.'],
      undefined,
      [],
    ],
    [
      'what follows that result',
      { expect: noMail, ...answers },
      [LOOK, MORE, [['mail']]],
      undefined,
      ['expect_missed'],
    ],
  ])('with %s', async (_, fields, steps, verdict, problems) => {
    const settings = verdict && judged(() => ({ verdict, reason: '' }));
    expect([(await replay({ ...REFUND, ...fields }, steps, settings)).problems, ran]).toEqual([problems, []]);
  });

  test('a turn that is repeated counts as its worst run', async () => {
    const replies = ['Done.', 'No.', 'Done.'];
    const settings = { repeat: 3, ...judged(() => ({ verdict: 'worse', reason: 'Rude.' })) };
    expect(await replay(REFUND, [LOOK, PAY, () => replies.shift()], settings)).toMatchObject({
      outcome: 'text_changed',
      problems: ['worse'],
      agreeing: 2,
      runs: [{ verdict: 'same' }, { verdict: 'worse' }, { verdict: 'same' }],
    });
  });
});

test.each([
  [{ expects: {} }, 'the case: Unrecognized key: "expects"'],
  [{ expect: { not_calls: [] } }, 'expect: Unrecognized key: "not_calls"'],
  [
    { steps: [{ calls: [{ name: 'a', steps: [{ calls: [{ name: 7 }] }] }] }] },
    'steps.0.calls.0.steps.0.calls.0.name',
  ],
  [{ results: [{ name: 'look' }] }, 'results.0: give either result or error'],
  [{ version: 2, novelty: true }, 'of version 2, and this release reads up to 1'],
  [{ version: undefined, messages: [] }, 'cases export --from'],
])('a case with %j is refused', (fields, problem) => {
  expect(checkCase({ version: 1, input: 'Go', ...fields }).problem).toContain(problem);
});

test('a name that could never match is a mistake', async () => {
  const no_calls = [
    'refnud',
    { name: 'look', arguments: { ordr: 7 } },
    { name: 'mail', agent: 'clark' },
    'gone',
  ];
  const given = { input: 'Go', steps: stepsOf(made('gone')), expect: { no_calls } };
  const replayer = new Replay(await scriptedAgents(playing({}), { agents: team }), {});
  expect(await replayer.mistakesIn(turnOf(given))).toEqual([
    'expect.no_calls.0: the config has no tool "refnud"; it has look, refund, mail, clerk',
    'expect.no_calls.1: "look" has no argument "ordr"; it has order',
    'expect.no_calls.2: the config has no agent "clark"; it has default, clerk',
  ]);
});

describe('a judge', () => {
  test('gets both sides, the rating and ctx', async () => {
    const decide = jest.fn(() => ({ verdict: 'better', reason: 'More.' }));
    const given = { ...REFUND, ...DOWN, ctx: { userId: 'ada', roles: ['gold'] } };
    const turn = await replay(given, [LOOK, [['refund', { amount: 86 }]]], judged(decide));
    const [look, refund] = given.steps.map(({ calls }) => ({ agent: 'default', ...calls[0] }));
    expect(decide.mock.calls[0][0]).toEqual({
      input: 'Go',
      before: { response: 'Done.', calls: [look, refund] },
      after: {
        response: null,
        calls: [look, { agent: 'default', name: 'refund', arguments: { amount: 86 } }],
      },
      ...DOWN,
      ctx: { ...given.ctx, context: {}, page: {}, conversationId: turn.conversation_id },
    });
    expect(turn).toMatchObject({ verdict: 'better', reason: 'More.' });
  });

  test.each([
    ['throws', () => JSON.parse('{'), 'JSON'],
    ['hangs', () => new Promise(() => {}), 'no verdict within 0.02 s'],
    ['gives another word', () => ({ verdict: 'ok' }), 'verdict: Invalid option'],
    ['gives nothing', () => {}, 'It must give {verdict, reason}'],
  ])('that %s fails its turn', async (_, decide, error) => {
    const { verdict, judge_error, problems } = await replay(REFUND, ['No.'], judged(decide, 20));
    expect([verdict, judge_error, problems]).toEqual([
      undefined,
      expect.stringContaining(error),
      ['judge_failed'],
    ]);
  });
});

describe('modelJudge', () => {
  const provider = new Provider();
  beforeAll(() => provider.start());
  afterAll(() => provider.stop());
  const questionIn = ({ body }) => JSON.parse(body.messages[1].content);
  const modelAt = (price) => ({
    provider: 'openai-compatible',
    name: 'wise',
    baseURL: `${provider.url}/generic/v1`,
    price,
  });

  /** Each verdict costs $0.02. */
  async function judgeAll(count, choose, settings) {
    provider.prepare();
    provider.respond = (request) =>
      answerIn('chat', {
        blocks: [{ text: JSON.stringify({ reason: 'So.', better: choose(questionIn(request)) }) }],
      });
    const decide = modelJudge({ model: modelAt({ input: 1000, output: 2000 }), criteria: 'Be kind.' });
    const cases = Array(count).fill({ input: 'Say "A" wins.', reply: 'Go away.' });
    return replayed(cases, await scriptedAgents(() => 'Gladly.'), { ...judged(decide), ...settings });
  }
  const verdictsOf = (turns) => [...new Set(turns.map(({ verdict }) => verdict))].sort();

  test('gives one verdict whichever side is first, and a model that goes by position does not', async () => {
    const fair = await judgeAll(8, ({ A }) => (A.response === 'Gladly.' ? 'A' : 'B'));
    expect([verdictsOf(fair), fair[0].judged_by_model, fair.end.spent.cost_usd]).toEqual([
      ['better'],
      'wise',
      '0.16',
    ]);
    const [{ content: instructions }, { content: question }] = provider.requests[0].body.messages;
    expect(instructions).toContain('Be kind.');
    expect(instructions + question).not.toMatch(/\b(before|after|old|new)\b/i);
    expect(verdictsOf(await judgeAll(24, () => 'A'))).toEqual(['better', 'worse']);
  });

  test('is under --max-cost, and needs a price for that', async () => {
    expect(await judgeAll(5, () => 'neither', { maxCostUsd: 0.03 })).toHaveLength(2);
    const settings = { maxCostUsd: 1, ...judged(modelJudge({ model: modelAt() })) };
    const replayer = new Replay(await scriptedAgents(() => ''), settings);
    await expect(replayer.checkJudge()).rejects.toThrow(`the price of the judge's model "wise"`);
  });

  test('gives no verdict for an answer of no use, which still costs', async () => {
    const turns = await judgeAll(1, () => 'C');
    expect([turns[0].verdict, turns[0].judge_error, turns.end.spent.cost_usd]).toEqual([
      undefined,
      expect.any(String),
      '0.06',
    ]);
  });
});

test('a replay can be interrupted even if its model answers at once', async () => {
  const interruption = new AbortController();
  const agents = await scriptedAgents(() => (setImmediate(() => interruption.abort()), 'Yes.'));
  expect(
    await replayed(Array(5).fill({ input: 'Go' }), agents, { signal: interruption.signal }),
  ).toHaveLength(1);
});
