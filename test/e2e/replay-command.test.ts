import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { useReplay } from '../support/replay';
import { useStack } from '../support/stack';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';

/** Each step costs $0.02. */
const price = { input: 1000, output: 2000 };
const config = { tools: { pay: {} }, agents: { default: { price }, sales: { price } } };
const stack = useStack({ config, env: { THREADLOG_RATE_LIMIT: '0' } });
const replay = useReplay(stack, config);

const PROMPTS = ['one', 'two', 'three', 'four', 'five'];
const played = {};
beforeAll(async () => {
  const [ada, namesake] = [
    stack.actingFor('ada', { tenant: 'acme' }),
    stack.actingFor('ada', { tenant: 'other' }),
  ];
  played.one = await stack.play(['Yes.'], { prompt: 'one' });
  played.two = await ada.play(['Yes.'], { prompt: 'two' });
  played.three = await namesake.play(['Yes.'], { prompt: 'three' });
  played.four = await stack.play(['Yes.'], { prompt: 'four', agent: 'sales' });
  played.five = await stack.play(['Yes.'], { prompt: 'five', thread: played.one.thread });
  const erased = await stack.play(['Yes.'], { prompt: 'erased' });
  await stack.ok('DELETE', `/api/conversations/${erased.thread}`);
  const rate = ({ thread, turnId }, score) =>
    stack.ok('PUT', `/api/conversations/${thread}/turns/${turnId}/feedback`, { score });
  for (const [turn, score] of [
    ['one', -1],
    ['two', -1],
    ['four', -1],
    ['four', 1],
    ['five', 1],
  ])
    await rate(played[turn], score);
  played.four.time = (await stack.eventOf(played.four.thread, 'ThreadStarted')).time;
});
beforeEach(() => PROMPTS.forEach((prompt) => replay.world.script(['Yes.'], prompt)));

const inputs = ({ turns }) =>
  turns.map(({ input }) => input).sort((a, b) => PROMPTS.indexOf(a) - PROMPTS.indexOf(b));

test.each([
  ['nothing', () => [], PROMPTS],
  ['--limit', () => ['--limit', '2'], ['four', 'five']],
  ['--conversation', () => ['--conversation', played.one.thread.toUpperCase()], ['one', 'five']],
  ['--agent', () => ['--agent', 'sales'], ['four']],
  ['--user', () => ['--user', 'ada'], ['two', 'three']],
  ['--tenant', () => ['--user', 'ada', '--tenant', 'acme'], ['two']],
  ['no tenant', () => ['--tenant', ''], ['one', 'four', 'five']],
  ['--since', () => ['--since', played.four.time], ['four', 'five']],
  ['--until', () => ['--since', '2020-01-01', '--until', played.four.time], ['one', 'two', 'three']],
  ['an age', () => ['--until', '1h'], []],
  ['the latest feedback', () => ['--negative-feedback'], ['one', 'two']],
  ['feedback before --limit', () => ['--negative-feedback', '--limit', '1'], ['two']],
])('turns are chosen by %s', async (_name, args, expected) => {
  const report = await replay.json(args());
  expect([report.code, inputs(report), replay.world.modelRequests.length]).toEqual([
    0,
    expected,
    expected.length,
  ]);
});

const refuse = (_body, response) => response.writeHead(400).end('{"error":{"message":"Refused"}}');

test.each([
  ['same', ['Yes.'], [0, 0, 0]],
  ['text_changed', ['No.'], [0, 0, 1]],
  ['calls_changed', [[call('pay')]], [0, 1, 1]],
  ['failed', [refuse], [0, 1, 1]],
])(
  'with a turn that is %s, --fail-on decides the exit status and the report is printed',
  async (outcome, steps, codes) => {
    replay.world.script(steps, 'five');
    for (const [index, failOn] of [[], ['--fail-on', 'calls'], ['--fail-on', 'text']].entries()) {
      const { code, counts } = await replay.json(['--limit', '1', ...failOn]);
      expect([code, counts]).toEqual([
        codes[index],
        { same: 0, text_changed: 0, calls_changed: 0, failed: 0, [outcome]: 1 },
      ]);
    }
  },
);

test('--fail-on does not pass when there was nothing to check', async () => {
  const { code, stderr } = await replay.json(['--user', 'nobody', '--fail-on', 'calls']);
  expect([code, stderr]).toEqual([1, expect.stringContaining('No completed turn matches')]);
});

test('the terminal gets the changed turns first, as text that cannot act on it', async () => {
  replay.world.script(['\u001b[2JNo.'], 'one');
  replay.world.script([[call('pay', { order: 7 })]], 'four');
  const { stdout, stderr } = await replay.run();
  const { one, four } = played;
  expect(stdout).toBe(
    `calls changed: turn ${four.turnId} of ${four.thread}\n  > four\n  - (no further call)\n  + pay {"order":7}\n\n` +
      `text changed: turn ${one.turnId} of ${one.thread}\n  > one\n  - Yes.\n  + \\u001b[2JNo.\n\n` +
      'Replayed 5 turns: 3 same, 1 text changed, 0 failed, 1 calls changed.\n' +
      '  Before: 50 tokens in, 25 out; $0.10\n  After:  50 tokens in, 25 out; $0.10\n',
  );
  expect(stderr).toContain('5/5 turns');
});

test('no more turns run at once than --concurrency', async () => {
  const both = latch();
  let [running, most] = [0, 0];
  const answer = async () => {
    most = Math.max(most, ++running);
    if (running === 2) both.open();
    await both;
    running--;
    return 'Yes.';
  };
  for (const prompt of PROMPTS) replay.world.script([answer], prompt);
  expect([(await replay.json(['--concurrency', '2'])).counts.same, most]).toEqual([5, 2]);
});

describe('--max-cost', () => {
  test('begins no model call once it is reached, and says what is left', async () => {
    const args = ['--max-cost', '0.03', '--concurrency', '1'];
    expect(await replay.json(args)).toMatchObject({
      code: 0,
      counts: { same: 2 },
      not_replayed: 3,
      stopped_by: 'max_cost',
      spent_usd: '0.04',
    });
    expect(replay.world.modelRequests).toHaveLength(2);
    const { code, stdout } = await replay.run([...args, '--fail-on', 'calls']);
    expect([code, stdout]).toEqual([
      1,
      expect.stringContaining('It reached --max-cost, at $0.04: 3 turns not replayed.'),
    ]);
  });

  test('gives no outcome to a turn that it cuts short', async () => {
    const steps = [[call('pay')], 'Paid.'];
    const { thread, prompt } = await stack.play(steps);
    replay.world.script(steps, prompt);
    const report = await replay.json(['--conversation', thread, '--max-cost', '$0.01']);
    await stack.ok('DELETE', `/api/conversations/${thread}`);
    expect(report).toMatchObject({ turns: [], not_replayed: 1, stopped_by: 'max_cost', spent_usd: '0.02' });
  });
});

test('Ctrl-C ends the calls under way, and reports the turns that were done', async () => {
  replay.world.script([never], 'two');
  const running = replay.spawn(['--json', '--concurrency', '1', '--report', 'cut.html']);
  await until(() => replay.world.requestsFor('two').length > 0);
  const { code, stdout } = await running.kill('SIGINT');
  const report = JSON.parse(stdout);
  expect([code, report.stopped_by, report.not_replayed, inputs(report)]).toEqual([
    1,
    'interrupt',
    3,
    ['one', 'five'],
  ]);
  expect(readFileSync(join(stack.dir, 'cut.html'), 'utf8')).toContain(
    'It was interrupted: 3 turns not replayed.',
  );
});

test.each([
  [['--max-cost', '1'], 1, '--max-cost needs the price of the model "scripted"'],
  [['--as', 'nobody'], 1, "--as must be one of the config's agents: default."],
  [['--report', 'no/such/folder.html'], 1, 'Cannot write the report'],
  [['--config', 'missing.mjs'], 1, 'missing.mjs, which does not exist'],
  [['--conversation', randomUUID()], 1, 'The log has no conversation'],
  [['--report', 'next.mjs'], 2, 'It must end in .html'],
  [['--since', '03/04/2026'], 2, 'a date such as 2026-03-01'],
  [['--since', '2026-02-30'], 2, 'a date such as 2026-03-01'],
  [['--max-cost', '1,50'], 2, 'such as 2.50'],
  [['--concurrency', '1000'], 2, 'at most 64'],
])('%j is refused before any model is called', async (args, code, message) => {
  const ended = await replay.run(args, { agents: { default: {} } });
  expect(ended).toEqual({ code, stdout: '', stderr: expect.stringContaining(message) });
  expect([replay.world.modelRequests, existsSync(join(stack.dir, 'no'))]).toEqual([[], false]);
});
