import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { linesOf } from './cli';

/** Of this worker's `host.js`. The fault suites and the scripts have none. */
export const HOST_URL = process.env.TEST_SERVICE_HOSTS?.split(',')[Number(process.env.JEST_WORKER_ID) - 1];

async function tellHost(path, order) {
  const response = await fetch(HOST_URL + path, { method: 'POST', body: JSON.stringify(order) });
  const text = await response.text();
  if (!response.ok) throw new Error(`The service host failed: ${text}`);
  return text;
}

/** A built service in a process that it shares. To be killed, frozen or measured, a service must run `apart`. */
export class HostedService {
  constructor(dir) {
    this.dir = dir;
    this.logFile = join(dir, `${randomUUID()}.log`);
    writeFileSync(this.logFile, '');
  }

  async start(name, env) {
    this.name = name;
    this.url = await tellHost('/start', { name, env, dir: this.dir, logFile: this.logFile });
    return this;
  }

  get stderr() {
    return readFileSync(this.logFile, 'utf8');
  }

  get logs() {
    return linesOf(this.stderr);
  }

  async isReady() {
    return (await fetch(`${this.url}/readyz`)).ok;
  }

  stop() {
    this.stopped ??= tellHost('/stop', { logFile: this.logFile });
    return this.stopped;
  }
}

const LONG_RUNNING = ['engine', 'gateway', 'projector', 'project', 'up', 'otel', 'send', '--follow'];
let isRunningCommand = false;

/** Node reads its own variables only as it starts. */
export const needsOwnProcess = (env) =>
  !HOST_URL || Object.keys(env).some((name) => name.startsWith('NODE_'));

/** The host has one stdout, and keeps a module as it was when it first read a file of that name. */
export function canHostCommand(args, env) {
  const mayLoadKnownModule =
    args.some((arg) => /\.m?[jt]s$/.test(arg) && !arg.includes('once-')) ||
    (args[0] === 'replay' && !args.includes('--config'));
  return (
    !isRunningCommand &&
    !needsOwnProcess(env) &&
    !mayLoadKnownModule &&
    !args.some((arg) => LONG_RUNNING.includes(arg))
  );
}

/** Gives `{code, stdout, stderr}`. */
export async function hostCommand(args, env, dir) {
  isRunningCommand = true;
  return JSON.parse(await tellHost('/command', { args, env, dir }).finally(() => (isRunningCommand = false)));
}
