import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { identify } from '../../apps/cli/src/local-servers/processes';
import { CliProcess, ROOT, runCli } from '../support/cli';
import { modelOf, useEmbedding } from '../support/embedded';
import { scratchDir } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';

const { world, newPlace } = useEmbedding();
let cwd;
let app;

beforeEach(() => {
  cwd = scratchDir();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/threadlog'));
  for (const name of ['@nestjs', 'prom-client'])
    symlinkSync(join(ROOT, 'node_modules', name), join(cwd, 'node_modules', name));
});
afterEach(async () => {
  await app.stop();
  rmSync(cwd, { recursive: true, force: true });
});

/** A user's program, which never calls `process.exit`. It ends only once no timer or socket holds it. */
function startApp(source, env) {
  const script = join(cwd, 'app.mjs');
  writeFileSync(script, `const model = ${JSON.stringify(modelOf(world))};\n${source}`);
  app = new CliProcess([], { cwd, script, env });
  return app;
}

test('it leaves the process as it was, after a failed start and after a close', async () => {
  const { code, stdout, stderr } = await startApp(
    `
    import { EventEmitter, once } from 'node:events';
    import { createServer } from 'node:net';
    import { register } from 'prom-client';
    const handlers = () => process.eventNames().map((name) => [String(name), process.listenerCount(name)]).join();
    const before = handlers();
    const { startThreadlog } = await import('threadlog/embed');

    const tool = new EventEmitter();
    const toolRuns = once(tool, 'runs');
    const endless = { execute: () => new Promise(() => tool.emit('runs')) };
    const config = { drainMs: 0, agents: { default: { model, tools: { endless } } } };
    const options = { ...${JSON.stringify(await newPlace())}, config };

    const squatter = createServer().listen(0, '127.0.0.1');
    await once(squatter, 'listening');
    const taken = { ...options, port: squatter.address().port, env: { THREADLOG_TOKEN: 'secret' } };
    const failure = await startThreadlog(taken).catch(({ message }) => message);
    await once(squatter.close(), 'close');

    const threadlog = await startThreadlog(options);
    const waiting = threadlog.run(${JSON.stringify(world.script([[call('endless')]]))}).catch(({ status }) => status);
    await threadlog.fetch(new Request('http://app.test/api/chat/events'), { as: { user: 'ada' } });
    await toolRuns;
    const seen = {
      failure,
      hasNewHandlers: handlers() !== before,
      metrics: register.getMetricsAsArray().length,
      listens: process.getActiveResourcesInfo().includes('TCPServerWrap'),
    };
    await threadlog.close();
    console.log(JSON.stringify({ ...seen, waiting: await waiting }));
    `,
    { PORT: 'the-apps-own' },
  ).exited;

  expect(JSON.parse(stdout)).toEqual({
    failure: expect.stringContaining('Cannot listen'),
    hasNewHandlers: false,
    metrics: 0,
    listens: false,
    waiting: 503,
  });
  expect(stderr).toContain('outcome_unknown');
  expect(code).toBe(0);
});

test('two share local servers, which the command finds, and which end when the app is killed', async () => {
  const prompt = JSON.stringify(world.script(['Hello.']));
  startApp(`
    import { startThreadlog } from 'threadlog/embed';
    const config = { agents: { default: { model } } };
    const [first, other] = await Promise.all([startThreadlog({ config }), startThreadlog({ config, namespace: 'other' })]);
    await first.run(${prompt});
    await first.close();
    const { response } = await other.run(${prompt});
    const listing = await other.fetch(new Request('http://app.test/api/conversations'), { as: { user: 'ada' } });
    console.log(JSON.stringify([response, listing.status]));
  `);
  await until(() => app.stdout || app.child.exitCode !== null);
  expect(app.stdout || app.stderr).toBe('["Hello.",200]\n');
  expect(JSON.parse((await runCli(['status', '--json'], { cwd })).stdout)).toMatchObject({
    projector: { active: 1 },
  });

  const pids = ['nats', 'postgres'].map((name) =>
    parseInt(readFileSync(join(cwd, '.threadlog', name, 'server.pid'), 'utf8')),
  );
  expect(pids.filter(identify)).toHaveLength(2);
  await app.kill('SIGKILL');
  await until(() => !pids.some(identify));
});

test("in Nest, tools use injected services and finish before those close, and the app's logger stays its own", async () => {
  const { code, stdout, stderr } = await startApp(`
    import { createRequire } from 'node:module';
    import { Logger, Module } from '@nestjs/common';
    import { NestFactory } from '@nestjs/core';
    import { ThreadlogModule, ThreadlogService } from 'threadlog/nest';
    const loadedEarly = Object.keys(createRequire(import.meta.url).cache).filter((file) => /typeorm|fastify|libs.runtime/.test(file));

    const [steps, lines] = [[], []];
    let onRefund;
    const refunding = new Promise((resolve) => (onRefund = resolve));
    const orders = (threadlog) => ({
      ask: (text) => threadlog.run(text, { as: { user: 'ada' } }),
      async refund() {
        onRefund();
        await new Promise((resolve) => setTimeout(resolve, 200));
        steps.push('refunded');
      },
      onModuleDestroy: () => steps.push('closed'),
    });
    class Orders {}
    Module({ providers: [{ provide: 'orders', inject: [ThreadlogService], useFactory: orders }], exports: ['orders'] })(Orders);
    const useFactory = ({ refund }) => ({
      ...${JSON.stringify(await newPlace())},
      config: { agents: { default: { model, tools: { refund: { execute: refund } } } } },
    });
    class App {}
    Module({ imports: [Orders, ThreadlogModule.forRootAsync({ imports: [Orders], inject: ['orders'], useFactory })] })(App);

    const logger = { log: (line) => lines.push(line), warn() {}, error: (line) => lines.push(line) };
    const app = await NestFactory.createApplicationContext(App, { logger });
    new Logger().log('mine');
    const { response } = await app.get('orders').ask(${JSON.stringify(world.script(['Hello.']))});
    app.get('orders').ask(${JSON.stringify(world.script([[call('refund')], 'Done.']))}).catch(() => {});
    await refunding;
    await app.close();
    console.log(JSON.stringify({ loadedEarly, response, steps, lines: lines.filter((line) => !/dependencies/.test(line)) }));
  `).exited;

  expect(stderr).toBe('');
  expect(JSON.parse(stdout)).toEqual({
    loadedEarly: [],
    response: 'Hello.',
    steps: ['refunded', 'closed'],
    lines: ['Starting Nest application...', 'mine'],
  });
  expect(code).toBe(0);
});
