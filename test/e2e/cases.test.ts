import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/cli';
import { useReplay } from '../support/replay';
import { useStack } from '../support/stack';
import { call } from '../support/world';

const config = { tools: { look: {}, refund: {} }, agents: { default: { members: ['clerk'] }, clerk: {} } };
const stack = useStack({ config });
const replay = useReplay(stack, config);

/** Settings that a command would refuse, if it read them. */
const NO_SERVERS = { NATS_URL: 'not a url', DATABASE_URL: 'not a url' };

function saved(content, ending = 'jsonl') {
  const file = `once-${randomUUID()}.${ending}`;
  writeFileSync(join(stack.dir, file), content);
  return file;
}
const linesOf = (...cases) => cases.map((given) => `${JSON.stringify({ version: 1, ...given })}\n`).join('');
const run = (content, ...args) =>
  stack.cli(replay.commandLine(['--cases', saved(content), ...args]), NO_SERVERS);
async function json(content, ...args) {
  const { code, stdout, stderr } = await run(content, '--json', ...args);
  if (!stdout) throw new Error(stderr);
  return { code, ...JSON.parse(stdout) };
}
const judge = () =>
  saved(
    `export default ({ after }: { after: { response: string } }) =>
      ({ verdict: after.response === 'Gladly.' ? 'better' : 'worse', reason: 'It says ' + after.response });`,
    'ts',
  );

test('a thumbs-down fails until it is fixed, from its case and from the log', async () => {
  const { thread, turnId, prompt } = await stack.play([[call('look')], 'No.']);
  await stack.play(['Not rated.']);
  const feedback = { score: -1, comment: 'Rude.' };
  await stack.ok('PUT', `/api/conversations/${thread}/turns/${turnId}/feedback`, feedback);
  const { stdout, stderr } = await stack.cli(['cases', 'export', '--negative-feedback']);
  expect(JSON.parse(stdout)).toMatchObject({ version: 1, input: prompt, reply: 'No.', feedback });
  expect(stderr).toContain("Wrote 1 case. The file holds users' words, and erasure cannot reach it.");

  for (const [reply, code, verdicts] of [
    ['No.', 1, { better: 0, same: 1, worse: 0 }],
    ['Gladly.', 0, { better: 1, same: 0, worse: 0 }],
  ]) {
    replay.world.script([[call('look')], reply], prompt);
    const check = () => ['--judge', judge(), '--fail-on', 'worse'];
    expect(await json(stdout, ...check())).toMatchObject({ code, verdicts });
    expect(await replay.json(['--negative-feedback', ...check()])).toMatchObject({ code, verdicts });
  }
});

test('cases of version 1 replay, with every digit of a long number', async () => {
  const cases = readFileSync(join(ROOT, 'test/fixtures/cases-1.jsonl'));
  const looking = (order) => [[call('look', `{"order": ${order}}`)], 'It is on its way.'];
  replay.world.script(looking('12345678901234567891'), 'Where is order 7?');
  replay.world.script([[call('clerk', { task: 'Refund order 7' })]], 'The kettle leaks.');
  replay.world.script([[call('refund', { amount: 86 })], 'Refunded.'], 'Refund order 7');
  replay.world.script(['You have your money back.'], 'And be quick.');
  expect(await json(cases, '--fail-on', 'text')).toMatchObject({ code: 0, counts: { same: 2 } });
  for (const words of ['Kettle, 80', 'The shop is closed.', 'Not the postage.'])
    expect(JSON.stringify(replay.world.modelRequests)).toContain(words);

  replay.world.script(looking('12345678901234567892'), 'Where is order 7?');
  expect((await json(cases)).counts).toMatchObject({ same: 1, calls_changed: 1 });
});

describe('a file of cases', () => {
  const [one, two] = ['Ünö {"', 'two'].map((input) => ({ version: 1, input, reply: 'Yes.' }));
  const pretty = (value) => JSON.stringify(value, null, 2);
  beforeEach(() => [one, two].forEach(({ input }) => replay.world.script(['Yes.'], input)));

  test.each([
    ['a BOM, CRLF and blank lines', `\ufeff${linesOf(one, two).replaceAll('\n', '\r\n\r\n')}`, [1, 3]],
    ['UTF-16', Buffer.from(`\ufeff${linesOf(one, two)}`, 'utf16le'), [1, 2]],
    ['one case spread over lines', `${pretty(one)}\n${linesOf(two)}`, [1, 6]],
    ['a list', pretty([one, two]), [2, 7]],
  ])('may have %s', async (_, content, lines) => {
    const { turns } = await json(content);
    expect(turns.map((turn) => [turn.case.line, turn.outcome])).toEqual(lines.map((line) => [line, 'same']));
  });

  test.each([
    [linesOf(one, { ...two, expects: {} }), ':2: the case: Unrecognized key: "expects"'],
    [
      linesOf(one, { ...two, expect: { no_calls: ['refnud'] } }),
      ':2: expect.no_calls.0: the config has no tool',
    ],
    [`${linesOf(one)}{"version": 1\n${linesOf(two)}`, ':2: it is not valid JSON'],
    [`${linesOf(one)}// later\n`, ':2: it is not valid JSON'],
  ])('with a mistake is refused before any model is called (%#)', async (content, message) => {
    expect(await run(content)).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(message) });
    expect(replay.world.modelRequests).toEqual([]);
  });

  test('is filtered as the log is', async () => {
    const cases = linesOf(
      { ...one, time: '2026-03-02T00:00:00Z' },
      { ...two, time: '2026-03-01T00:00:00Z', ctx: { userId: 'ada' } },
    );
    const chosen = async (...args) => (await json(cases, ...args)).turns.map(({ input }) => input);
    expect([await chosen('--limit', '1'), await chosen('--user', 'ada')]).toEqual([[one.input], ['two']]);
    expect((await json(cases, '--negative-feedback', '--fail-on', 'worse')).code).toBe(1);
  });
});

test('transcripts become the cases that importing them would give', async () => {
  const messages = [
    { role: 'user', content: 'Key?' },
    {
      role: 'assistant',
      tool_calls: [{ id: 'a', function: { name: 'look', arguments: '{"id": 12345678901234567891}' } }],
    },
    { role: 'tool', tool_call_id: 'a', content: 'postgres://app:hunter2hunter2@db' },
    { role: 'assistant', content: 'No.' },
  ];
  const file = saved(JSON.stringify({ messages }));
  const direct = JSON.parse((await stack.cli(['cases', 'export', '--from', file], NO_SERVERS)).stdout);
  await stack.cli(['import', file]);
  const imported = JSON.parse((await stack.cli(['cases', 'export', '--agent', 'imported'])).stdout);
  expect(direct).toEqual({ ...imported, time: undefined });
  expect(direct.steps[0].calls).toMatchObject([
    { arguments: '{"id": 12345678901234567891}', result: 'postgres://app:[REDACTED]@db' },
  ]);
});

test("the reports give verdicts, reasons and repeats, and users' text stays text", async () => {
  const hostile = '<b>]]>&"\u001b[2J\uffff';
  const replies = ['Yes.', hostile];
  replay.world.script([() => replies.shift()], 'Spoilt');
  replay.world.script(['Gladly.'], 'Fixed');
  const cases = linesOf(
    { input: 'Fixed', reply: 'No.', name: 'kind' },
    { input: 'Spoilt', reply: 'Yes.', name: 'rude' },
  );
  const { code, stdout } = await run(
    cases,
    '--judge',
    judge(),
    '--repeat',
    '2',
    '--junit',
    'out.xml',
    '--report',
    'out.html',
    '--fail-on',
    'worse',
  );
  expect([code, stdout.split('\n').slice(0, 7)]).toEqual([
    1,
    [
      'text changed: case "rude" at line 2',
      '  > Spoilt',
      '  - Yes.',
      '  + <b>]]>&"\\u001b[2J\uffff',
      '  Judged worse: It says <b>]]>&"\\u001b[2J\uffff',
      '  1 of 2 runs agree: 1 same, 1 text changed (worse).',
      '  ✗ It is worse.',
    ],
  ]);
  expect(stdout).toContain(
    'Verdicts: 1 better, 0 same, 1 worse.\n3 of 4 runs agree, and in 1 of 2 turns all do.',
  );
  const [xml, html] = ['out.xml', 'out.html'].map((file) => readFileSync(join(stack.dir, file), 'utf8'));
  const escaped = 'Judged worse: It says &lt;b&gt;]]&gt;&amp;&quot;\\u001b[2J';
  expect(xml).toContain('tests="2" failures="1" errors="0"');
  expect(xml).toContain('name="rude"><failure type="worse" message="It is worse.">');
  expect(xml).toContain(`${escaped}\ufffd\n`);
  expect(html).toContain(escaped);
});

test('--junit is refused if it cannot be written, or would overwrite the cases', async () => {
  const cases = saved(linesOf({ input: 'Hi' }), 'xml');
  for (const file of [`./${cases}`, 'no/such/folder.xml']) {
    const { code, stderr } = await replay.run(['--cases', cases, '--junit', file]);
    expect([code, stderr]).toEqual([1, expect.stringContaining('Cannot write the report')]);
  }
  expect(replay.world.modelRequests).toEqual([]);
});
