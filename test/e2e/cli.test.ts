import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CliProcess, ROOT, runCli } from '../support/cli';
import { scratchDir } from '../support/stack';
import { Storage } from '../support/storage';
import { until } from '../support/until';

let cwd;
beforeEach(() => (cwd = scratchDir()));
afterEach(() => rmSync(cwd, { recursive: true, force: true }));

async function withUp(work) {
  const up = new CliProcess(['up', '--json'], { cwd, env: { PORT: '0' } });
  try {
    await work(JSON.parse(await until(() => up.stdout)));
  } finally {
    expect((await up.kill('SIGINT')).code).toBe(0);
  }
}
const json = async (...args) => JSON.parse((await runCli([...args, '--json'], { cwd })).stdout);

test('up runs the demo agent on servers of its own, stops them, and keeps the data', async () => {
  let serverPids;
  let history;
  await withUp(async ({ url }) => {
    serverPids = ['nats', 'postgres'].map((name) =>
      readFileSync(join(cwd, '.threadlog', name, 'server.pid'), 'utf8'),
    );
    expect((await fetch(`${url}/readyz`)).status).toBe(200);

    const echoed = await runCli(['send', 'echo \u001b[31mred'], { cwd });
    expect(echoed.stdout + echoed.stderr).toContain('\\u001b[31mred');
    expect(echoed.stdout).toContain('no real model');
    const { pending_gate } = await json('send', 'show me');
    expect(await json('gates')).toMatchObject({ items: [pending_gate] });
    expect((await runCli(['approve', pending_gate.request_id], { cwd })).code).toBe(0);
    history = await until(() => json('history').then((page) => !page.in_progress && page));
    expect(
      history.turns.map((turn) => turn.tool_calls.map(({ name, has_error }) => `${name} ${has_error}`)),
    ).toEqual([
      ['echo false'],
      ['count_words false', 'machine_status false', 'divide true', 'save_note false'],
    ]);

    const failures = await runCli(['events', '--type', 'ActionFailed'], { cwd });
    expect(JSON.parse(failures.stdout).data).toMatchObject({
      action_name: 'divide',
      error: 'Division by zero',
    });
    expect(await json('status')).toMatchObject({
      projector: { active: 1, lag: 0 },
      open_gates: 0,
      quarantined: [],
    });
  });

  const isAlive = (record) => existsSync(`/proc/${/\d+/.exec(record)[0]}`);
  expect(serverPids.map(isAlive)).toEqual([false, false]);
  await withUp(async () => expect(await json('history')).toEqual(history));
});

test('the transcript example plays its sample through the recorded model', async () => {
  const { code, stdout } = await runCli([], { cwd, script: join(ROOT, 'examples/transcript/play.mjs') });

  expect(stdout.match(/\d+$/gm).map(Number)).toEqual([2, 4, 1, 1, 3, 1, 1, 0, 0]);
  expect(code).toBe(0);
});

test.each([
  ['history seven', 'UUID'],
  ['import', 'either transcript files or --from-v1'],
  ['import --from-v1 mysql://u:secret@db', 'needs a URL such as postgres://user:password@host'],
  ['export --format \u001b[2J', '\\u001b[2J'],
])('wrong usage exits 2: %j', async (line, text) => {
  const { code, stderr } = await runCli(line.split(' '), { cwd });
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(text) });
  expect(stderr).not.toContain('secret');
});

test('the help lists exactly the commands that exist', async () => {
  const program = JSON.stringify(join(ROOT, 'dist/apps/cli/src/program.js'));
  writeFileSync(
    join(cwd, 'names.cjs'),
    `const names = async (args) => (await require(${program}).createProgram(args)).commands.map((c) => c.name()).sort();
     Promise.all([names([]), names(['unlisted'])]).then((lists) => console.log(JSON.stringify(lists)));`,
  );
  const [listed, existing] = JSON.parse((await runCli([], { cwd, script: 'names.cjs' })).stdout);
  expect(existing).toContain('import');
  expect(listed).toEqual(existing);
});

test("--version is the package's, and it loads no service code, nor does a client command", async () => {
  const report = "process.on('exit', () => console.error(Object.keys(require.cache).join('\\n')))";
  writeFileSync(join(cwd, 'loaded.cjs'), report);
  const run = (...args) => runCli(args, { cwd, env: { NODE_OPTIONS: '--require ./loaded.cjs' } });
  const [version, send] = await Promise.all([run('--version'), run('send', '--help')]);

  expect(version.stdout.trim()).toBe(JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).version);
  expect(send.stdout).toContain('Examples:');
  expect(send.stderr).toContain('/commander/');
  expect(version.stderr + send.stderr).not.toMatch(/node_modules\/(@nestjs|typeorm|nats|pg)\//);
});

test('.env gives settings, and the environment wins', async () => {
  writeFileSync(join(cwd, '.env'), 'THREADLOG_URL="nonsense" # a comment\n');
  expect((await runCli(['gates'], { cwd })).stderr).toContain('THREADLOG_URL is not a URL');
  const env = { THREADLOG_URL: 'http://127.0.0.1:1' };
  expect((await runCli(['gates'], { cwd, env })).stderr).toContain('THREADLOG_TOKEN is not set');
});

describe('a bad setting stops a service at start, and is named', () => {
  let storage;
  beforeAll(async () => (storage = await Storage.create()));
  afterAll(() => storage.destroy());
  const start = (service, env) =>
    runCli([service], { cwd, env: { ...storage.env, PORT: '0', THREADLOG_TOKEN: 't', ...env } });
  const refusal = (text) => ({ code: 1, stdout: '', stderr: expect.stringContaining(text) });

  test.each([
    ['engine', 'NATS_URL', ''],
    ['engine', 'THREADLOG_CONFIG', 'missing.mjs'],
    ['projector', 'THREADLOG_NAMESPACE', 'a.b'],
    ['projector', 'DATABASE_URL', 'mysql://db'],
    ['gateway', 'THREADLOG_TOKEN', ''],
    ['gateway', 'PORT', 'eighty'],
  ])('%s with %s=%s', async (service, name, value) => {
    expect(await start(service, { [name]: value })).toEqual(refusal(name));
  });

  test.each([[['init']], [['init', '--js']]])(
    'but the config of %j is good, and is never overwritten',
    async (init) => {
      const { file } = await json(...init);
      const env = { ...storage.env, PORT: '0' };
      await (await new CliProcess(['engine'], { cwd, env }).listening()).kill();
      expect(await runCli(['init'], { cwd })).toEqual(refusal(`${file} already exists`));
    },
  );

  test('replicas without a cluster', async () => {
    const env = { THREADLOG_REPLICAS: '3', THREADLOG_NAMESPACE: `${storage.namespace}_r3` };
    expect(await start('engine', env)).toEqual(refusal('THREADLOG_REPLICAS is 3'));
  });

  const model = "model: { provider: 'openai-compatible', name: 'm', baseURL: 'http://127.0.0.1:1' }";
  test.each([
    [`{ ${model}, maxSteps: 0 }`, 'agents.default.maxSteps'],
    [
      `{ ${model}, tools: { pay: { aproval: true, execute() {} } } }`,
      'agents.default.tools.pay: Unrecognized key: "aproval"',
    ],
    [
      `{ ${model}, tools: { pay: { parameters: { type: 'objet' }, execute() {} } } }`,
      'agents.default.tools.pay.parameters',
    ],
  ])('the agent %s', async (agent, text) => {
    writeFileSync(
      join(cwd, 'threadlog.config.ts'),
      `const agent: object = ${agent}; export default { agents: { default: agent } };`,
    );
    expect(await start('engine')).toEqual(refusal(text));
  });

  test('a v1 database is refused, and left as it was', async () => {
    await storage.sql('CREATE TABLE conversations (id uuid)');
    expect(await start('projector')).toEqual(refusal('import --from-v1'));
    expect(await storage.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")).toEqual([
      { tablename: 'conversations' },
    ]);
  });
});
