import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '@threadlog/log';
import type { RunningServer } from './managed-server';
import { identify, killWithChildren, shutDown, type ProcessIdentity } from './processes';
import { ServerLog } from './server-log';
import { readIfPresent, waitUntil } from './support';

const START_TIMEOUT_MS = 120_000;

export interface CommandLine {
  name: string;
  dataDir: string;
  path: string;
  args: string[];
  env?: NodeJS.ProcessEnv;
  account?: { uid: number; gid: number };
  /** A directory that the process inherits, open, as descriptor 3. */
  inheritedDir?: string;
}

const recordPath = (dataDir: string) => join(dataDir, 'server.pid');

export function recordedServer(dataDir: string): ProcessIdentity | undefined {
  const [pid, birth] = readIfPresent(recordPath(dataDir))?.trim().split(' ') ?? [];
  return pid && birth ? { pid: Number(pid), birth } : undefined;
}

/** The server of an owner that was killed may still be stopping, or have lost its tether too. */
export async function stopLeftoverServer(dataDir: string): Promise<void> {
  const leftover = recordedServer(dataDir);
  if (leftover) await shutDown(leftover);
}

/**
 * Stops the server when this process ends, however it ends: the pipe that the shell reads closes then.
 * Handlers could do that only for some endings, and a process that embeds Threadlog is not ours to give them to.
 */
function tether({ pid }: ProcessIdentity, exited: Promise<unknown>): void {
  const shell = spawn('/bin/sh', ['-c', `read -r line; kill -INT ${pid}`], {
    cwd: '/',
    env: {},
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // Without a shell the server is left over, and the next start stops it.
  shell.on('error', () => {});
  void exited.then(() => shell.kill('SIGKILL'));
}

async function spawnLogged({ name, dataDir, path, args, env, account, inheritedDir }: CommandLine) {
  const log = new ServerLog(dataDir);
  const output = openSync(log.path, 'a', 0o600);
  const inherited = inheritedDir ? [openSync(inheritedDir, 'r')] : [];
  try {
    const child = spawn(path, args, {
      ...account,
      cwd: '/',
      // The owner's environment holds API keys, and PG* settings meant for other servers.
      env: { PATH: process.env.PATH, LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH, LC_ALL: 'C', ...env },
      // Its own process group: Ctrl-C reaches only the owner, which stops things in order.
      detached: true,
      stdio: ['ignore', output, output, ...inherited],
    });
    const exited = new Promise<number | null>((resolve) => child.once('exit', resolve));
    await once(child, 'spawn');
    const identity = child.pid === undefined ? undefined : identify(child.pid);
    if (identity) {
      writeFileSync(recordPath(dataDir), `${identity.pid} ${identity.birth}\n`);
      tether(identity, exited);
    }
    return { log, identity, exited, hasExited: () => child.exitCode !== null || child.signalCode !== null };
  } catch (cause) {
    const user = account ? `the user with id ${account.uid}` : 'this user';
    throw new Error(`Cannot run ${name}: ${messageOf(cause)}. Check that ${user} may execute ${path}.`, {
      cause,
    });
  } finally {
    [output, ...inherited].forEach((descriptor) => closeSync(descriptor));
  }
}

export async function runToCompletion(command: CommandLine): Promise<void> {
  const { log, exited } = await spawnLogged(command);
  if ((await exited) !== 0) throw log.failure(`${command.name} failed`);
}

/** Readiness is read from the log, because an open port could be some other server's. */
export async function launchProcess(command: CommandLine, readyLine: string): Promise<RunningServer> {
  const { log, identity, exited, hasExited } = await spawnLogged(command);
  const inTime = await waitUntil(() => hasExited() || log.text().includes(readyLine), START_TIMEOUT_MS);
  if (!identity || hasExited()) throw log.failure(`${command.name} exited while starting`);

  const endWith = (end: (target: ProcessIdentity) => Promise<void>) => async () => {
    await end(identity);
    await exited;
  };
  const server = { stop: endWith(shutDown), kill: endWith(killWithChildren) };
  if (inTime) return server;
  await server.kill();
  throw log.failure(`${command.name} was not ready after ${START_TIMEOUT_MS / 1000} s`);
}
