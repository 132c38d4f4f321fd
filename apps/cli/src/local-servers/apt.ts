import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from './support';

const TIMEOUT_MS = 10 * 60_000;

/** Runs an apt command and returns what it printed. Downloads land in the work directory. */
export type Apt = (program: 'apt-get' | 'apt-cache', ...args: string[]) => Promise<string>;

function aptIn(cwd: string, options: string[]): Apt {
  const env = { ...process.env, LC_ALL: 'C' };
  return async (program, ...args) =>
    (await run(program, [...options, ...args], { cwd, env, timeout: TIMEOUT_MS })).stdout;
}

async function aptWithPrivateLists(workDir: string): Promise<Apt> {
  const lists = join(workDir, 'lists');
  const cache = join(workDir, 'cache');
  const config = join(workDir, 'apt.conf');
  await mkdir(join(lists, 'partial'), { recursive: true });
  await mkdir(join(cache, 'archives', 'partial'), { recursive: true });
  // The system's update hooks act on the system's own lists and cache.
  const hooks = ['Pre-Invoke', 'Post-Invoke', 'Post-Invoke-Success'];
  await writeFile(config, hooks.map((hook) => `#clear APT::Update::${hook};\n`).join(''));
  const apt = aptIn(workDir, ['-c', config, '-o', `Dir::State::Lists=${lists}`, '-o', `Dir::Cache=${cache}`]);
  await apt('apt-get', 'update');
  return apt;
}

/** The system's package lists may be absent or stale, and only root may refresh them. */
export async function withApt(workDir: string, work: (apt: Apt) => Promise<void>): Promise<void> {
  try {
    await work(aptIn(workDir, []));
  } catch {
    await work(await aptWithPrivateLists(workDir));
  }
}
