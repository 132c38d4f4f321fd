import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { connect } from 'nats';
import { Client } from 'pg';
import { connectionOptions } from '@threadlog/log-nats';
import { CliProcess } from '../support/cli';
import { scratchDir, Stack } from '../support/stack';
import { latch, until } from '../support/until';
import { call, configSource } from '../support/world';

let stack;
let up;
beforeEach(async () => (stack = await new Stack().start({ services: [] })));
afterEach(() => stack.stop());

const CONFIG = 'threadlog.config.mjs';
const tools = { look: {}, refund: { approval: true } };

/** As editors save: to another name, and then over the file. */
function save(name, text) {
  const file = join(stack.dir, name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}~`, text);
  renameSync(`${file}~`, file);
}
const saveConfig = (extra, file = CONFIG) => save(file, configSource(stack.world.url, { tools, extra }));
const instructing = (expression) => `config.agents.default.instructions = ${expression};`;

async function start(...paths) {
  up = stack.spawn(['up', '--json', '--watch', ...paths]);
  stack.gateway = JSON.parse(await until(() => up.stdout));
}

/** Makes a change, and waits for `up` to say something of it. */
async function after(change, said = /Reloaded the config/) {
  const from = up.stderr.length;
  change();
  await until(() => said.test(up.stderr.slice(from)));
}

async function instructions() {
  const { prompt } = await stack.play(['Hi.']);
  return stack.world.requestsFor(prompt)[0].messages[0].content;
}

test.each([CONFIG, 'threadlog.config.ts'])(
  '%s is reloaded when any file that it imports changes',
  async (file) => {
    rmSync(join(stack.dir, CONFIG));
    save('lib/a.mjs', "import b from './deep/b.cjs'; export default 'a1' + b;");
    save('lib/deep/b.cjs', "module.exports = 'b1' + require('./c.json').c;");
    save('lib/deep/c.json', '{"c":"c1"}');
    save('prompts/desk.md', 'p1');
    const imports = "import a from './lib/a.mjs'; import { readFileSync } from 'node:fs';";
    saveConfig(imports + instructing("a + readFileSync('prompts/desk.md', 'utf8')"), file);
    await start('prompts');
    expect(await instructions()).toBe('a1b1c1p1');

    const raise = (name) => () => save(name, readFileSync(join(stack.dir, name), 'utf8').replace('1', '2'));
    for (const [name, expected] of [
      ['lib/a.mjs', 'a2b1c1p1'],
      ['lib/deep/b.cjs', 'a2b2c1p1'],
      ['lib/deep/c.json', 'a2b2c2p1'],
      ['prompts/desk.md', 'a2b2c2p2'],
    ]) {
      await after(raise(name));
      await until(async () => (await instructions()) === expected);
    }
    expect((await up.kill('SIGINT')).code).toBe(0);
  },
);

test('a broken config is named, the old one stays, and mending it in a new file reloads', async () => {
  saveConfig(instructing("'old'"));
  await start();
  for (const [change, cause] of [
    [() => saveConfig('const = ;'), 'Unexpected token'],
    [() => saveConfig('config.agents.default.maxStep = 1;'), 'Unrecognized key: "maxStep"'],
    [() => saveConfig('process.exit(3);'), 'The engine exited while it loaded the config'],
    [() => rmSync(join(stack.dir, CONFIG)), 'The config module is gone'],
    [() => saveConfig(`import text from './new/text.ts'; ${instructing('text')}`), 'text.ts'],
  ]) {
    await after(change, new RegExp(`${cause}[^]*The config from before stays in use`));
    expect(await instructions()).toBe('old');
  }
  await after(() => save('new/text.ts', "export default 'new' as string;"));
  expect(await instructions()).toBe('new');
  await after(() => save('new/text.ts', "export default 'newer' as string;"));
  await until(async () => (await instructions()) === 'newer');
  await after(() => saveConfig(instructing("'newest'")));
  await until(async () => (await instructions()) === 'newest');
  await up.kill('SIGINT');
});

test('a running tool and an open gate outlast a reload, and no engine outlasts `up`', async () => {
  saveConfig('');
  await start();
  const finish = latch();
  stack.world.handlers.look = () => finish;
  const [running, gated] = [
    await stack.send([[call('look')], 'Looked.']),
    await stack.send([[call('refund')], 'Paid.']),
  ];
  const [gate] = await stack.openGates(gated.thread);
  const { pid: firstEngine } = await until(() => stack.world.runsIn(running.thread)[0]);

  const reloaded = after(() => saveConfig(instructing("'new'")));
  await until(async () => (await instructions()) === 'new');
  finish.open('found');
  await reloaded;
  await stack.resolve(gate, 'approved');
  for (const { thread } of [running, gated]) {
    expect(await stack.settled(thread)).toMatchObject([
      { state: 'Completed', tool_calls: [{ has_error: false }] },
    ]);
    expect(stack.world.runsIn(thread)).toHaveLength(1);
  }

  const [{ pid: secondEngine }] = stack.world.runsIn(gated.thread);
  expect([firstEngine, secondEngine].map((pid) => existsSync(`/proc/${pid}`))).toEqual([false, true]);
  // The engine shares its stderr, so this resolves only once both have ended.
  await up.kill('SIGKILL');
});

test('with no earlier config to keep, a broken one ends it', async () => {
  saveConfig('const = ;');
  expect(await stack.cli(['up', '--watch'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Correct the config module'),
  });
});

test('up prints URLs that reach its own servers', async () => {
  const cwd = scratchDir();
  const own = new CliProcess(['up'], { cwd, env: { PORT: '0' } });
  try {
    const [, natsUrl, connectionString] = await until(() =>
      /NATS_URL=(\S+)\s+DATABASE_URL=(\S+)/.exec(own.stdout),
    );
    const [nats, sql] = [await connect(connectionOptions(natsUrl)), new Client({ connectionString })];
    await sql.connect();
    const streams = await (await nats.jetstreamManager()).streams.names().next();
    const { rows } = await sql.query('SELECT count(*)::int FROM conversation_messages');
    await Promise.all([nats.close(), sql.end()]);
    expect([streams.includes('THREADLOG'), rows]).toEqual([true, [{ count: 0 }]]);
  } finally {
    await own.kill('SIGINT');
    rmSync(cwd, { recursive: true, force: true });
  }
});
