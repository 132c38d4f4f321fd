import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { newUser } from '../support/sse';
import { useStack } from '../support/stack';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';

const stack = useStack({
  config: { tools: { read: {}, refund: { approval: true }, pay: { approvers: ['supervisor'] } } },
});

async function send(steps, { thread, env } = {}) {
  thread ??= await stack.newThread();
  const cli = stack.spawn(['send', '--conversation', thread, stack.world.script(steps)], env);
  return Object.assign(cli, { thread });
}

function onTerminal(env) {
  const file = join(stack.dir, 'terminal.cjs');
  writeFileSync(
    file,
    `process.stdin.isTTY = process.stderr.isTTY = process.stdout.isTTY = true;
     process.stdout.hasColors = require('node:tty').WriteStream.prototype.hasColors;`,
  );
  return { env: { NODE_OPTIONS: `--require ${file}`, TERM: 'xterm', ...env } };
}
const asked = (cli, times) => until(() => cli.stderr.split('Allow it?').length > times);

test('tools show as they run, the reply streams, and control characters stay text', async () => {
  const [toolMayEnd, textMayEnd] = [latch(), latch()];
  stack.world.handlers.read = () => toolMayEnd.then(() => '\u001b]0;title\u0007 \ud83d');
  const cli = await send([[call('read', { path: 'a' })], { text: 'It says \u009b2J', hold: textMayEnd }]);
  await until(() => cli.stdout.includes('→ read'));
  toolMayEnd.open();
  await until(() => cli.stdout.includes('It says'));
  textMayEnd.open();

  expect(await cli.exited).toEqual({
    code: 0,
    stdout: '  → read {"path":"a"}\n  ✓ read: \\u001b]0;title\\u0007 \\ud83d\nIt says \\u009b2J\n',
    stderr: '',
  });
});

test('without a terminal it leaves at a gate, also at one that holds up the queue', async () => {
  const first = await send([[call('refund')], 'Done.']);
  const [gate] = await stack.openGates(first.thread);
  const second = await send(['Later.'], { thread: first.thread });
  for (const { exited } of [first, second]) {
    expect(await exited).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`${gate.request_id}  refund`),
    });
  }
});

test('on a terminal it asks at each gate, until one is answered elsewhere', async () => {
  const refunds = [1, 2, 3].map((order) => [call('refund', { order })]);
  const cli = await send([...refunds, 'Done.'], onTerminal());
  for (const [index, answer] of ['what?', 'Y', 'no: Paid at 9:30.'].entries()) {
    await asked(cli, index + 1);
    cli.child.stdin.write(`${answer}\n`);
  }
  await until(() => cli.stderr.includes('{"order":3}'));
  await stack.resolve((await stack.openGates(cli.thread))[0], 'approved');

  expect(await cli.exited).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('\u001b[32m  ✓ refund'),
  });
  expect(stack.world.runsIn(cli.thread).map(({ args }) => args.order)).toEqual([1, 3]);
  const reasons = (await stack.events(cli.thread, 'GateResolved')).map(({ data }) => data.reason);
  expect(reasons).toEqual([undefined, 'Paid at 9:30.', undefined]);
});

test('at a gate with approvers it says whom it waits for, and goes on once they have decided', async () => {
  const cli = await send([[call('pay')], 'Paid.'], onTerminal());
  await until(() => cli.stdout.includes('waits for someone with the role supervisor'));
  const [{ request_id }] = await stack.openGates(cli.thread);
  expect((await stack.cli(['gates'])).stdout).toContain('asked by admin; waits for someone');
  const { token } = await newUser(stack, 'ops', true);
  await stack.cli(['approve', request_id], { THREADLOG_TOKEN: token });
  expect(await cli.exited).toMatchObject({ code: 0, stdout: expect.stringContaining('Paid.'), stderr: '' });
});

test('the end of input decides nothing, and NO_COLOR is honoured', async () => {
  stack.world.handlers.read = () => 'text';
  const cli = await send([[call('read')], [call('refund')]], onTerminal({ NO_COLOR: '1' }));
  await asked(cli, 1);
  cli.child.stdin.end();
  const { code, stdout } = await cli.exited;

  expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining('✓ read: text\nWaiting for') });
  expect(await stack.openGates(cli.thread)).toHaveLength(1);
});

test('a thread that fails exits 1 with the cause, and stop ends one that runs', async () => {
  const refusal = (_body, response) =>
    void response.writeHead(400).end('{"error":{"message":"No such model"}}');
  const [failing, running] = await Promise.all([send([refusal]), send([{ text: 'So far', hold: never() }])]);
  expect(await failing.exited).toMatchObject({ code: 1, stderr: expect.stringContaining('No such model') });

  await until(() =>
    stack.world.modelRequests.some(({ messages }) => messages[0].content === running.child.spawnargs.at(-1)),
  );
  expect((await stack.cli(['stop', running.thread])).stdout).toBe('Stopped.\n');
  expect((await running.exited).stdout).toBe('So far\n[Interrupted]\n');
});

describe('Ctrl-C', () => {
  const offered = (cli) => until(() => cli.stderr.includes('Stop the turn?'));
  const stateOf = async ({ thread }) => (await stack.history(thread)).turns[0].state;

  /** The tool's line shows that the command is following the turn. */
  async function interrupted(options) {
    stack.world.handlers.read = never;
    const cli = await send([[call('read')]], options);
    await until(() => cli.stdout.includes('→ read'));
    cli.signal('SIGINT');
    return cli;
  }

  test.each([
    ['y', 0, 'Interrupted'],
    ['no', 1, 'Processing'],
  ])('offers to stop the turn, and takes %s', async (answer, code, state) => {
    const cli = await interrupted(onTerminal());
    await offered(cli);
    cli.child.stdin.write(`${answer}\n`);
    expect([(await cli.exited).code, await stateOf(cli)]).toEqual([code, state]);
  });

  test('at a gate, the answer stops the turn and approves nothing', async () => {
    const cli = await send([[call('refund')]], onTerminal());
    await asked(cli, 1);
    cli.child.stdin.write('\u0003');
    await offered(cli);
    cli.child.stdin.write('y\n');
    expect([(await cli.exited).code, await stateOf(cli), stack.world.runsIn(cli.thread)]).toEqual([
      0,
      'Interrupted',
      [],
    ]);
  });

  test('without a terminal it only leaves', async () => {
    const cli = await interrupted();
    expect(await cli.exited).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('The thread goes on'),
    });
    expect(await stateOf(cli)).toBe('Processing');
  });
});
