import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { hasCode, readIfPresent, waitUntil } from './support';

const STOP_GRACE_MS = 30_000;
const KILL_TIMEOUT_MS = 10_000;

/** A pid is reused; a pid together with its start time is not. */
export interface ProcessIdentity {
  pid: number;
  birth: string;
}

interface ProcessStatus {
  state: string;
  parent: number;
  startedAt: string;
}

function statusFromProc(pid: number): ProcessStatus | undefined {
  const stat = readIfPresent(`/proc/${pid}/stat`);
  if (!stat) return undefined;
  // The command name, in parentheses, may itself hold spaces and parentheses.
  const [state = '', parent, ...rest] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const boot = readIfPresent('/proc/sys/kernel/random/boot_id');
  return { state, parent: Number(parent), startedAt: `${boot} ${rest[17]}` };
}

function ps(...args: string[]): string {
  const env = { ...process.env, LC_ALL: 'C', TZ: 'UTC' };
  const { stdout, error } = spawnSync('ps', args, { encoding: 'utf8', env });
  if (error) {
    throw new Error('Local servers need "ps". On Windows, use WSL, or set NATS_URL and DATABASE_URL.', {
      cause: error,
    });
  }
  return stdout.trim();
}

function statusFromPs(pid: number): ProcessStatus | undefined {
  const [state, parent, ...startedAt] = ps('-o', 'state=,ppid=,lstart=', '-p', String(pid)).split(/\s+/);
  return state ? { state, parent: Number(parent), startedAt: startedAt.join(' ') } : undefined;
}

const statusOf = process.platform === 'linux' ? statusFromProc : statusFromPs;

/** Undefined once the process has ended, even if its parent has not yet reaped it. */
export function identify(pid: number): ProcessIdentity | undefined {
  const status = statusOf(pid);
  if (!status || status.state.startsWith('Z')) return undefined;
  return { pid, birth: createHash('sha256').update(status.startedAt).digest('hex').slice(0, 16) };
}

export const isRunning = ({ pid, birth }: ProcessIdentity) => identify(pid)?.birth === birth;

function childrenOf(parent: number): ProcessIdentity[] {
  const entries = process.platform === 'linux' ? readdirSync('/proc') : ps('-A', '-o', 'pid=').split(/\s+/);
  return entries
    .map(Number)
    .filter((pid) => Number.isInteger(pid) && statusOf(pid)?.parent === parent)
    .flatMap((pid) => identify(pid) ?? []);
}

export function signal(target: ProcessIdentity, name: NodeJS.Signals): void {
  try {
    if (isRunning(target)) process.kill(target.pid, name);
  } catch (error) {
    if (!hasCode(error, 'ESRCH')) throw error;
  }
}

/** PostgreSQL's children leave its process group, and any survivor would block the next start. */
export async function killWithChildren(target: ProcessIdentity): Promise<void> {
  if (!isRunning(target)) return;
  signal(target, 'SIGSTOP'); // It must not fork while its children are listed.
  const family = [target, ...childrenOf(target.pid)];
  for (const member of family) signal(member, 'SIGKILL');
  if (!(await waitUntil(() => !family.some(isRunning), KILL_TIMEOUT_MS))) {
    throw new Error(`Process ${target.pid} or a child of it outlived SIGKILL. Check for a stalled disk.`);
  }
}

/** Both NATS and PostgreSQL take SIGINT to mean: drop the clients, flush and exit. */
export async function shutDown(target: ProcessIdentity): Promise<void> {
  signal(target, 'SIGINT');
  if (!(await waitUntil(() => !isRunning(target), STOP_GRACE_MS))) await killWithChildren(target);
}
