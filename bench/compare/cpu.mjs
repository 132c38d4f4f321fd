// CPU time by process, from Linux's /proc.
import { readdirSync, readFileSync } from 'node:fs';

const MS_PER_TICK = 10;
const ROLES = {
  engine: /main\.m?js\0engine/,
  projector: /main\.m?js\0projector/,
  gateway: /main\.m?js\0gateway/,
  NATS: /nats-server/,
  PostgreSQL: /postgres/,
  'the model and the load': /./,
};

function readProcess(pid) {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ').map(Number);
    const command = readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    return { pid: Number(pid), parent: fields[1], ms: (fields[11] + fields[12]) * MS_PER_TICK, command };
  } catch {
    // It has just ended.
    return [];
  }
}

/** This process and all that it has started, by id. */
function family() {
  const all = readdirSync('/proc').filter(Number).flatMap(readProcess);
  const from = (pid) => all.filter(({ parent }) => parent === pid).flatMap((one) => [one, ...from(one.pid)]);
  return new Map([readProcess(process.pid), ...from(process.pid)].map((one) => [one.pid, one]));
}

/** Runs `work`, which gives a number of turns. Returns the ms of CPU for each turn, by role or for one process. */
export async function cpuPerTurn(work) {
  const before = family();
  const turns = await work();
  const used = [...family().values()].map(({ pid, ms, command }) => ({
    pid,
    role: Object.keys(ROLES).find((role) => ROLES[role].test(command)),
    ms: (ms - (before.get(pid)?.ms ?? 0)) / turns,
  }));
  const sum = (which) => used.filter(which).reduce((total, { ms }) => total + ms, 0);
  return {
    byRole: Object.fromEntries(Object.keys(ROLES).map((name) => [name, sum(({ role }) => role === name)])),
    total: sum(() => true),
    of: (id) => sum(({ pid }) => pid === id),
  };
}
