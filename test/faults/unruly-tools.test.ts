import { useStack, withStack } from '../support/stack';
import { latch, until } from '../support/until';
import { call } from '../support/world';

const SECRET = 'card 4111-1111';

/** Source text of tools that never settle, since what would have settled them throws. */
const THROWING = {
  timer: `setTimeout(() => { throw new Error(secret); })`,
  emitter: `const emitter = new EventEmitter(); setImmediate(() => emitter.emit('error', new Error(secret)))`,
  tick: `process.nextTick(() => { throw secret; })`,
  parser: `readFile(process.argv[1], () => JSON.parse(secret))`,
};
/** Source text of tools that succeed, and leave an error behind. */
const LITTERING = {
  rejection: `Promise.reject(new Error(secret))`,
  bare_rejection: `Promise.reject(secret)`,
  object_rejection: `Promise.reject({ secret, toString: () => secret })`,
  forged_frame: `Promise.reject(new Error('\\n    at (' + secret + ':1:1)'))`,
  changed_message: `Promise.reject(Object.assign(new Error(secret), { message: 'Failed' }))`,
  late_timer: `setTimeout(() => { throw new Error(secret); }, 100)`,
};

const toolSource = (name, body) =>
  `config.agents.default.tools.${name} = { description: 'Unruly', execute({ secret }) { ${body} } };`;
const extra = [
  `const { EventEmitter } = await import('node:events'), { readFile } = await import('node:fs');`,
  `const shared = new EventEmitter(); setInterval(() => shared.emit('tick'), 20).unref();`,
  toolSource(
    'listener',
    `shared.once('tick', () => { throw new Error(secret); }); return new Promise(() => {})`,
  ),
  `config.agents.default.tools.listener.timeoutMs = 500;`,
  `let go; const going = new Promise((resolve) => (go = resolve));`,
  toolSource('quick', `setTimeout(go, 50); return 'fine'`),
  toolSource(
    'patient',
    `return going.then(() => new Promise(() => setTimeout(() => { throw new Error(secret); })))`,
  ),
  ...Object.entries(THROWING).map(([name, body]) =>
    toolSource(name, `${body}; return new Promise(() => {})`),
  ),
  ...Object.entries(LITTERING).map(([name, body]) => toolSource(name, `${body}; return 'fine'`)),
].join('\n');

describe('a stray error', () => {
  const stack = useStack({ config: { tools: { pay: {} }, extra }, env: { THREADLOG_LOG_LEVEL: 'debug' } });
  const strays = () => stack.engine.logs.filter(({ msg }) => /^(Uncaught|Unhandled)/.test(msg));

  test.each(Object.keys(THROWING))('from a %s fails its own call, and no other', async (name) => {
    const before = strays().length;
    const result = latch();
    stack.world.handlers.pay = () => result;
    const bystander = await stack.send([[call('pay')], 'Paid.']);
    await until(() => stack.world.runsIn(bystander.thread).length === 1);

    const { thread } = await stack.send([[call(name, { secret: SECRET }), call('pay')], 'Went on.']);
    const { data } = await stack.eventOf(thread, 'ActionFailed');
    expect(data).toMatchObject({
      action_name: name,
      error: expect.stringContaining('threw outside its call'),
    });
    result.open('paid');

    for (const id of [thread, bystander.thread])
      expect((await stack.settled(id))[0].tool_calls.at(-1).result_preview).toBe('paid');
    await until(() => strays().length > before);
    expect(strays().at(-1).msg).toMatch(/^Uncaught exception/);
    expect(stack.engine.stdout + stack.engine.stderr).not.toContain('4111');
  });

  test('fails its call also after another call has come and gone', async () => {
    const { turn } = await stack.play([[call('patient', { secret: SECRET }), call('quick')], 'Went on.']);

    expect(turn.tool_calls).toMatchObject([
      { error: expect.stringContaining('threw outside its call') },
      { result_preview: 'fine' },
    ]);
  });

  test.each(Object.keys(LITTERING))('from a %s is logged without its text', async (name) => {
    const before = strays().length;
    const { turn } = await stack.play([[call(name, { secret: SECRET })], 'Done.']);
    await until(() => strays().length > before);

    expect(turn.tool_calls[0].result_preview).toBe('fine');
    expect(await stack.engine.isReady()).toBe(true);
    expect(stack.engine.stdout + stack.engine.stderr).not.toContain('4111');
  });

  test('that cannot be traced to its call leaves that to its timeout', async () => {
    const before = strays().length;
    const { thread, turn } = await stack.play([[call('listener', { secret: SECRET })], 'Went on.']);
    await until(() => strays().length > before);

    expect(turn.response).toBe('Went on.');
    expect((await stack.eventOf(thread, 'ActionFailed')).data.reason).toBe('timeout');
    expect(stack.engine.stderr).not.toContain('4111');
  });

  test('is logged with the place where it was made', async () => {
    const before = strays().length;
    await stack.play([[call('rejection', { secret: SECRET })], 'Done.']);
    await until(() => strays().length > before);
    expect(strays().at(-1).msg).toMatch(/^Unhandled rejection: Error at \S+threadlog.config.mjs\S*:\d+:\d+$/);
  });
});

test('an idempotent tool that blocks each engine in turn is completed by its first result', () => {
  // It blocks until a second run has begun, and each later run blocks for good.
  const extra = `
    const { mkdirSync, readdirSync } = await import('node:fs');
    config.agents.default.tools.crunch = { description: 'Blocks', idempotent: true, execute() {
      mkdirSync('runs/' + process.pid, { recursive: true });
      const isFirst = readdirSync('runs').length === 1;
      while (!isFirst || readdirSync('runs').length === 1) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
      return 'crunched';
    } };`;
  const services = ['engine', 'engine', 'projector', 'gateway'];
  return withStack({ config: { extra }, services }, async (stack) => {
    const { thread, turn } = await stack.play([[call('crunch')], 'Done.']);

    expect(turn).toMatchObject({ response: 'Done.', tool_calls: [{ result_preview: 'crunched' }] });
    expect(await stack.events(thread, 'ActionStarted')).toHaveLength(2);
    expect(await stack.events(thread, 'ActionExecuted')).toMatchObject([{ data: { late_attempt: 1 } }]);
  });
});
