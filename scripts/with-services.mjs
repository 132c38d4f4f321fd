import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

export const BIN = fileURLToPath(new URL('../dist/apps/cli/src/main.js', import.meta.url));

/** Runs `work` beside a `threadlog up` on servers of its own, in a folder that is removed afterwards. */
export async function withServices(work, { bin = BIN, cwd: givenFolder, env: settings } = {}) {
  const cwd = givenFolder ?? mkdtempSync(join(tmpdir(), 'threadlog-'));
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, PORT: '0', ...settings };
  const up = spawn(process.execPath, [bin, 'up', '--json'], {
    cwd,
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(up, 'exit');
  try {
    const [line] = await Promise.race([once(createInterface(up.stdout), 'line'), exited]);
    if (typeof line !== 'string') throw new Error('`threadlog up` did not start.');
    const { url, token } = JSON.parse(line);
    const run = (...args) => {
      const options = { cwd, env, encoding: 'utf8', maxBuffer: 2 ** 28 };
      const { status, stdout, stderr } = spawnSync(process.execPath, [bin, ...args], options);
      if (status !== 0) throw new Error(`threadlog ${args[0]} exited with ${status}: ${stderr}`);
      return stdout;
    };
    const get = async (path) => {
      const response = await fetch(url + path, {
        headers: { authorization: `Bearer ${token}`, connection: 'close' },
      });
      if (!response.ok) throw new Error(`GET ${path}: ${response.status} ${await response.text()}`);
      return response;
    };
    return await work({ cwd, env, run, get });
  } finally {
    up.kill('SIGINT');
    await exited;
    if (!givenFolder) rmSync(cwd, { recursive: true, force: true });
  }
}
