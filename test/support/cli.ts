import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { until } from './until';

export const ROOT = join(__dirname, '../..');
const BIN = join(ROOT, 'dist/apps/cli/src/main.js');

/** The JSON lines of a service's log. */
export const linesOf = (stderr) =>
  stderr
    .split('\n')
    .filter((line) => line.startsWith('{') && line.endsWith('}'))
    .map((line) => JSON.parse(line));

/** The built `threadlog` command in a process of its own. It inherits no Threadlog setting. */
export class CliProcess {
  stdout = '';
  stderr = '';
  url = '';

  constructor(args, { env = {}, cwd, script = BIN }) {
    const { PATH, HOME } = process.env;
    this.child = spawn(process.execPath, [script, ...args], { cwd, env: { PATH, HOME, ...env } });
    this.child.stdout.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    this.child.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    this.exited = once(this.child, 'close').then(([code]) => ({
      code,
      stdout: this.stdout,
      stderr: this.stderr,
    }));
  }

  get pid() {
    return this.child.pid;
  }

  get logs() {
    return linesOf(this.stderr);
  }

  async listening() {
    await until(() => this.logs.some((line) => line.url) || this.child.exitCode !== null, 80_000);
    if (this.child.exitCode !== null) throw new Error(`The service exited: ${this.stderr}`);
    this.url = this.logs.find((line) => line.url).url;
    return this;
  }

  async isReady() {
    return (await fetch(`${this.url}/readyz`)).ok;
  }

  /** The sum of a metric's samples whose name and labels begin with `prefix`. */
  async metric(prefix) {
    const lines = (await (await fetch(`${this.url}/metrics`)).text())
      .split('\n')
      .filter((line) => line.startsWith(prefix));
    if (lines.length === 0) throw new Error(`No metric ${prefix}`);
    return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }

  signal(name) {
    this.child.kill(name);
  }

  /** For a test that only needs a service to be gone. */
  stop() {
    return this.kill();
  }

  kill(name = 'SIGKILL') {
    this.signal(name);
    return this.exited;
  }
}

export const runCli = (args, options = {}) => new CliProcess(args, options).exited;

/** The environment of a process whose `Date.now` is this many days ahead. */
export const clockAhead = (days) => ({
  NODE_OPTIONS: `--import=data:text/javascript,Date.now=(now=>()=>now()+${days * 86_400_000})(Date.now)`,
});
