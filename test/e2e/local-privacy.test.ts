import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'nats';
import { NatsLog } from '@threadlog/log-nats';
import { startNats } from '../support/own-servers';
import { Tokens } from '@threadlog/service';
import { CliProcess, runCli } from '../support/cli';
import { scratchDir } from '../support/stack';
import { until } from '../support/until';

let cwd;
beforeEach(() => (cwd = scratchDir()));
afterEach(() => rmSync(cwd, { recursive: true, force: true }));

async function withUp(env, work) {
  const up = new CliProcess(['up', '--json'], { cwd, env: { PORT: '0', ...env } });
  try {
    await work(JSON.parse(await until(() => up.stdout)), up);
  } finally {
    await up.kill('SIGINT');
  }
}

const PRIVATE = ['.', 'token', 'running.json', 'nats', 'nats/nats.conf', 'nats/server.log', 'postgres'];
const openToOthers = (dir, paths) => paths.filter((path) => statSync(join(dir, path)).mode & 0o077);

test('the NATS of up admits only those who have its password, which no other user can read', () =>
  withUp({}, async ({ nats_url }, up) => {
    const { host: servers, username: user, password: pass } = new URL(nats_url);
    const signIn = async (login) => (await connect({ servers, ...login })).close();
    await expect(signIn({})).rejects.toMatchObject({ code: 'AUTHORIZATION_VIOLATION' });
    await expect(signIn({ user, pass: 'wrong' })).rejects.toMatchObject({ code: 'AUTHORIZATION_VIOLATION' });
    await signIn({ user, pass });
    expect(pass).toMatch(/^[\da-f]{48}$/);

    const dir = join(cwd, '.threadlog');
    expect(openToOthers(dir, PRIVATE)).toEqual([]);
    const [pid] = readFileSync(join(dir, 'nats/server.pid'), 'utf8').split(' ');
    const commandLines = execFileSync('ps', ['-ww', '-o', 'args=', '-p', `${pid},${up.pid}`], {
      encoding: 'utf8',
    });
    const serverLog = readFileSync(join(dir, 'nats/server.log'), 'utf8');
    expect(commandLines).toContain('nats-server');
    expect(commandLines + serverLog + up.stderr).not.toContain(pass);
    expect(serverLog).not.toMatch(/monitor/i);

    for (const env of [{}, { NATS_URL: nats_url }])
      expect(await runCli(['status'], { cwd, env })).toMatchObject({ code: 0 });
  }));

test('a data folder that was open to all becomes private, and keeps its data', async () => {
  const dir = join(cwd, '.threadlog');
  const passwordless = await startNats({ dataDir: join(dir, 'nats'), extras: { config: '# No sign-in.' } });
  const log = await NatsLog.open({ natsUrl: passwordless.url, namespace: 'threadlog', replicas: 1 });
  const { token } = await new Tokens(log).create('ada', false);
  await log.close();
  await passwordless.stop();
  mkdirSync(join(dir, 'postgres'));
  writeFileSync(join(dir, 'token'), 'the-earlier-token');
  writeFileSync(join(dir, 'running.json'), '{}');
  for (const path of ['.', ...readdirSync(dir, { recursive: true })]) chmodSync(join(dir, path), 0o755);

  await withUp({}, async (running) => {
    expect(openToOthers(dir, PRIVATE)).toEqual([]);
    expect(running.token).toBe('the-earlier-token');
    expect(await runCli(['gates'], { cwd, env: { THREADLOG_TOKEN: token } })).toMatchObject({ code: 0 });
  });
});

test('a data folder that also holds other files keeps its mode, and what up puts in it is private', async () => {
  writeFileSync(join(cwd, 'index.html'), '');
  mkdirSync(join(cwd, 'nats'));
  for (const path of ['.', 'nats']) chmodSync(join(cwd, path), 0o755);
  await withUp({ THREADLOG_DATA_DIR: '.' }, () => expect(openToOthers(cwd, PRIVATE)).toEqual(['.']));
});
