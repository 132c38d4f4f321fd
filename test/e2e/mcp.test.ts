import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import { join } from 'node:path';
import { scratchDir, useStack } from '../support/stack';
import { until } from '../support/until';
import { call, configSource } from '../support/world';

const EVERYTHING = require.resolve('@modelcontextprotocol/server-everything/dist/index.js');
const dir = scratchDir();
const preload = join(dir, 'preload.cjs');
const pidFile = join(dir, 'pid');
let port;
let httpServer;

async function startHttpServer() {
  httpServer = spawn(process.execPath, ['-r', preload, EVERYTHING, 'streamableHttp'], {
    env: { PORT: port },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let output = '';
  httpServer.stderr.on('data', (chunk) => (output += chunk));
  await until(() => output.includes('listening'));
}

/** Stands before the HTTP server, and notes whose headers each session was used with. */
const requests = [];
const lockedOut = new Set();
const proxy = createServer((request, response) => {
  const { method, url: path, headers } = request;
  requests.push({ method, session: headers['mcp-session-id'], user: headers['x-user'] });
  if (lockedOut.has(headers['x-user']))
    return response.writeHead(500).end(`Expired: ${headers.authorization}`);
  const onward = forward({ host: '127.0.0.1', port, method, path, headers }, (answer) => {
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    answer.on('error', () => response.destroy()).pipe(response);
  });
  request.pipe(onward).on('error', () => response.destroy());
});

async function killHttpServer() {
  if (httpServer.kill('SIGKILL')) await once(httpServer, 'exit');
}

beforeAll(async () => {
  // The server has no option for its address, nor a way to learn its process id.
  writeFileSync(
    preload,
    `const { prototype } = require('node:net').Server;
     const { listen } = prototype;
     prototype.listen = function (port, ready) { return listen.call(this, port, '127.0.0.1', ready); };
     if (process.env.PID_FILE) require('node:fs').writeFileSync(process.env.PID_FILE, String(process.pid));`,
  );
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  port = probe.address().port;
  await once(probe.close(), 'close');
  await startHttpServer();
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
});
afterAll(async () => {
  proxy.close().closeAllConnections();
  await killHttpServer();
  rmSync(dir, { recursive: true });
});

const stack = useStack({
  apart: ['engine'],
  config: (world) => {
    const env = { PID_FILE: pidFile, SERVICE_TOKEN: 'a-token-for-the-server' };
    const stdio = { command: process.execPath, args: ['-r', preload, EVERYTHING, 'stdio'], env };
    const http = { url: `http://127.0.0.1:${port}/mcp` };
    const agents = {
      stdio: { mcpServers: { stdio } },
      http: { mcpServers: { http } },
      guarded: {
        mcpServers: { stdio: { ...stdio, approval: true, tools: { 'get-sum': { approval: false } } } },
      },
      personal: {
        access: ['buyer'],
        mcpServers: {
          shop: {
            url: `http://127.0.0.1:${proxy.address().port}/mcp`,
            approvers: ['supervisor'],
            tools: { 'get-sum': { approval: false } },
          },
        },
      },
      both: { mcpServers: { stdio, http } },
      broken: { mcpServers: { missing: { command: join(dir, 'no-such-program') } } },
    };
    const extra = `config.agents.guarded.tools = { echo: tool('echo', {}) };
      config.agents.personal.mcpServers.shop.headers = async ({ userId, tenant }) => {
        if (userId === 'unknown') throw new Error('No account for this user');
        return { 'X-User': userId + '@' + tenant, Authorization: 'Bearer pass.of.' + userId };
      };`;
    return configSource(world, { agents, extra });
  },
});

const sum = () => call('get-sum', { a: 2, b: 3 });
const SUM = 'The sum of 2 and 3 is 5.';
const results = ({ turn }) => turn.tool_calls.map((entry) => entry.result_preview ?? `error: ${entry.error}`);
const serverPid = () => Number(readFileSync(pidFile, 'utf8'));

test.each(['stdio', 'http'])(
  'tools over %s run under their own names, and isError is a failed call',
  async (agent) => {
    const calls = [
      sum(),
      call('get-resource-reference', { resourceId: -1 }),
      call('get-sum', { a: 'two' }),
      call('get-tiny-image'),
    ];
    const played = await stack.play([calls, 'Done.'], { agent });
    const rows = await stack.sql(
      'SELECT tool_type, server_name, success FROM tool_executions WHERE conversation_id = $1 ORDER BY call_order',
      [played.thread],
    );
    expect(rows).toEqual(
      [true, false, false, true].map((success) => ({ tool_type: 'mcp', server_name: agent, success })),
    );
    expect(results(played)).toEqual([
      SUM,
      expect.stringContaining('Invalid resourceId'),
      expect.stringContaining("do not fit the tool's schema"),
      expect.stringContaining('[image/png content, kept as image 1]'),
    ]);
  },
);

const buyer = (user, tenant) => stack.actingFor(user, { tenant, roles: 'buyer' });

test("with headers that are a function, one user's session never serves another", async () => {
  const people = [
    ['ada', 'acme'],
    ['ada', 'globex'],
    ['bob', 'acme'],
  ];
  const steps = () => [[sum(), sum()], [sum()], 'Done.'];
  const played = await Promise.all(
    people.map((person) => buyer(...person).play(steps(), { agent: 'personal' })),
  );
  expect(played.map(results)).toEqual(Array(3).fill([SUM, SUM, SUM]));

  const uses = new Set(
    requests.filter(({ session }) => session).map(({ session, user }) => `${user} ${session}`),
  );
  const [users, sessions] = [0, 1].map((part) => [...uses].map((use) => use.split(' ')[part]));
  expect(users.sort()).toEqual(['ada@acme', 'ada@globex', 'bob@acme']);
  expect(new Set(sessions).size).toBe(3);
  expect(requests.filter(({ user }) => !user)).toEqual([]);

  const failed = await buyer('unknown', 'acme').play(steps(), { agent: 'personal' });
  expect((await stack.eventOf(failed.thread, 'ThreadFailed')).data.error).toContain(
    'No account for this user',
  );
});

test('a secret in headers that are a function is kept out of results and errors', async () => {
  const cleo = buyer('cleo', 'acme');
  const quoting = [[call('echo', { message: 'pass.of.cleo of cleo@acme' })], 'Done.'];
  const { thread } = await cleo.send(quoting, { agent: 'personal' });
  await stack.resolve((await cleo.openGates(thread))[0], 'approved');
  expect(results({ turn: (await cleo.settled(thread))[0] })).toEqual(['Echo: [REDACTED] of cleo@acme']);

  lockedOut.add('cleo@acme');
  await cleo.play([[sum()], 'Done.'], { agent: 'personal', thread });
  expect((await stack.eventOf(thread, 'ActionFailed')).data.error).toContain('Expired: Bearer [REDACTED]');

  const neverOpened = await cleo.play(['Done.'], { agent: 'personal' });
  expect((await stack.eventOf(neverOpened.thread, 'ThreadFailed')).data.error).toContain(
    'Expired: Bearer [REDACTED]',
  );
});

test("a server's approvers decide on its tools", async () => {
  const ada = buyer('ada', 'acme');
  const { thread } = await ada.send([[call('echo', { message: 'hi' })], 'Done.'], { agent: 'personal' });
  const [gate] = await ada.openGates(thread);
  expect((await ada.resolve(gate, 'approved')).status).toBe(403);
  await stack.resolve(gate, 'approved');
  expect(results({ turn: (await ada.settled(thread))[0] })).toEqual(['Echo: hi']);
});

test('a name is prefixed only on a clash, and approval is set for a server or a tool', async () => {
  const calls = [call('echo'), sum(), call('stdio_echo', { message: 'hi' })];
  const { thread } = await stack.send([calls, 'Done.'], { agent: 'guarded' });
  const [gate] = await stack.openGates(thread);
  expect(gate.tool_name).toBe('stdio_echo');
  await stack.resolve(gate, 'approved');
  expect(results({ turn: (await stack.settled(thread))[0] })).toEqual(['echo done', SUM, 'Echo: hi']);

  const both = await stack.play([[call('http_get-sum', { a: 2, b: 3 }), sum()], 'Done.'], { agent: 'both' });
  expect(results(both)).toEqual([SUM, 'error: There is no tool named "get-sum".']);
});

test('a server gets only its own variables, and their secrets stay out of the log', async () => {
  const { thread } = await stack.play([[call('get-env')], 'Done.'], { agent: 'stdio' });
  const env = JSON.parse((await stack.eventOf(thread, 'ActionExecuted')).data.output);
  expect(env.SERVICE_TOKEN).toBe('[REDACTED]');
  expect(env).not.toHaveProperty('THREADLOG_TOKEN');
});

test('a process that dies fails its call, and is started again for the next', async () => {
  const slow = call('trigger-long-running-operation', { duration: 50, steps: 1 });
  const { thread } = await stack.send([[slow, sum()], [sum()], 'Done.'], { agent: 'stdio' });
  await stack.eventOf(thread, 'ActionExecuted');
  process.kill(serverPid(), 'SIGKILL');
  expect(results({ turn: (await stack.settled(thread))[0] })).toEqual([
    expect.stringContaining('may or may not have taken effect'),
    SUM,
    SUM,
  ]);
});

test('an HTTP server that comes back gets a new session', async () => {
  await killHttpServer();
  expect(results(await stack.play([[sum()], 'Done.'], { agent: 'http' }))).toEqual([
    expect.stringContaining('"http" gave no result'),
  ]);
  await startHttpServer();
  expect(results(await stack.play([[sum(), sum(), sum()], 'Done.'], { agent: 'http' }))).toEqual([
    SUM,
    SUM,
    SUM,
  ]);
});

test('a server that never started fails the thread by name', async () => {
  const { thread } = await stack.play(['Unreached.'], { agent: 'broken' });
  expect((await stack.eventOf(thread, 'ThreadFailed')).data).toMatchObject({
    reason: 'mcp_unavailable',
    error: expect.stringMatching(/"missing" is unavailable.*ENOENT/),
  });
});

test('an engine that shuts down ends its servers', async () => {
  const pid = serverPid();
  stack.engine.signal('SIGTERM');
  expect((await stack.engine.exited).code).toBe(0);
  expect(() => process.kill(pid, 0)).toThrow('ESRCH');
});
