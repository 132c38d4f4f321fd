import { mapValues, mean, sumBy } from 'es-toolkit';
import { Tokens } from '../../../dist/libs/service/src/index.js';
import { cpuPerTurn } from '../cpu.mjs';
import { atRate, drive } from '../drive.mjs';
import { inRounds } from '../side-by-side.mjs';
import { withLog, withThreadlog } from '../threadlog.mjs';

const CLIENTS = 32;
/** One rate for every case, since work that arrives together costs less. */
const RATE = 60;
/** What one process must do before V8 has compiled its hot paths. */
const WARM_UP_TURNS = 2500;
const WARM_UP_ROUNDS = 1;

const cpuAtRate = (side, seconds) => cpuPerTurn(async () => (await atRate(side, RATE, seconds)).length);

/** Runs `work` with a warm installation for each number of engines. */
function withInstallations(rig, [count, ...counts], scale, work) {
  if (count === undefined) return work([]);
  return withThreadlog(rig, async ({ side, services, startAnother }) => {
    const pids = Object.values(services).map(({ pid }) => pid);
    for (let started = 1; started < count; started++) pids.push((await startAnother('engine')).pid);
    await drive(side('http'), CLIENTS, (done) => done < WARM_UP_TURNS * count * scale);
    const own = { count, side: side('http'), pids };
    return withInstallations(rig, counts, scale, (others) => work([own, ...others]));
  });
}

/** The installations take turns, and the services of those that wait are not counted. */
async function costsByEngines(installations, scale) {
  const costOf = (own) => async (seconds) => {
    const cpu = await cpuAtRate(own.side, seconds);
    const idle = installations.flatMap((other) => (other === own ? [] : other.pids));
    return cpu.total - sumBy(idle, cpu.of);
  };
  const measures = Object.fromEntries(installations.map((own) => [`with ${own.count}`, costOf(own)]));
  return mapValues(await inRounds(measures, scale, WARM_UP_ROUNDS), mean);
}

export async function engines(rig, scale) {
  const figures = await withInstallations(rig, [1, 2, 4], scale, (all) => costsByEngines(all, scale));
  return [
    {
      title: `ms of CPU for a turn at ${RATE} turns/s, all processes, by the number of engines`,
      figures,
      value: Math.max(...Object.values(figures)) / figures['with 1'],
      unit: '× one engine',
      atMost: 1.2,
    },
  ];
}

/** A second gateway takes no request but one stream, of a user who has no part in the load. */
export const bystander = (rig, scale) =>
  withThreadlog(rig, async ({ side, env, startAnother }) => {
    const gateway = await startAnother('gateway');
    const { token } = await withLog(env, (log) => new Tokens(log).create('bystander', false));
    const stream = await fetch(`${gateway.url}/api/chat/events?token=${token}`);
    if (!stream.ok) throw new Error(`The stream was refused with ${stream.status}.`);
    await drive(side('http'), CLIENTS, (done) => done < WARM_UP_TURNS * scale);
    const open = (await cpuAtRate(side('http'), 12 * scale)).of(gateway.pid);
    await stream.body.cancel();
    const closed = (await cpuAtRate(side('http'), 12 * scale)).of(gateway.pid);
    return [
      {
        title: `An idle gateway's ms of CPU for each turn of other users, at ${RATE} turns/s`,
        figures: { 'with one stream open': open, 'with none': closed },
        value: (open * RATE) / 10,
        unit: '% of a core',
      },
    ];
  });
