// CPU time by process, from Linux's /proc.
import { readdirSync, readFileSync } from 'node:fs';
import { mapValues, sum, sumBy } from 'es-toolkit';

const MS_PER_TICK = 10;

function readProcess(pid) {
  try {
    const [, name, rest] = /\((.*)\) (.*)/.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'));
    const fields = rest.split(' ').map(Number);
    // Its own time, and that of its children that have ended.
    return { pid: Number(pid), name, parent: fields[1], ms: sum(fields.slice(11, 15)) * MS_PER_TICK };
  } catch {
    // It has just ended.
    return [];
  }
}

/** All that this process has started. */
function descendants() {
  const all = readdirSync('/proc').filter(Number).flatMap(readProcess);
  const from = (pid) => all.filter(({ parent }) => parent === pid).flatMap((one) => [one, ...from(one.pid)]);
  return from(process.pid);
}

export const pidsNamed = (name) =>
  descendants()
    .filter((one) => one.name === name)
    .map(({ pid }) => pid);

function msByRole(pidsByRole) {
  const running = descendants();
  const msOf = (isCounted) => sumBy(running.filter(isCounted), ({ ms }) => ms);
  return {
    ...mapValues(pidsByRole, (pids) => msOf(({ pid }) => pids.includes(pid))),
    PostgreSQL: msOf(({ name }) => name === 'postgres'),
  };
}

/** Runs `play`, which gives its turns. Adds the ms of CPU for each turn in a side's processes and in PostgreSQL. */
export async function withCpu({ pids }, play) {
  const before = msByRole(pids);
  const turns = await play();
  return { turns, cpu: mapValues(msByRole(pids), (ms, role) => (ms - before[role]) / turns.length) };
}
