import { setTimeout as sleep } from 'node:timers/promises';
import { mapValues } from 'es-toolkit';
import pg from 'pg';
import { drive, percentile, timed } from '../drive.mjs';
import { inProcessOfItsOwn } from '../rig.mjs';
import { logInfo, startService, withThreadlog } from '../threadlog.mjs';

const LONGEST_MS = 600_000;
const ROUNDS = 5;

/** From the moment that its tables and checkpoint are there. The other sides' set-up does not count either. */
async function projectorRate(env, events) {
  const watcher = new pg.Client({ connectionString: env.DATABASE_URL });
  await watcher.connect();
  const hasReached = (sequence) =>
    watcher.query('SELECT FROM threadlog_checkpoints WHERE sequence >= $1', [sequence]).then(
      ({ rowCount }) => rowCount > 0,
      () => false,
    );
  const untilAt = async (sequence) => {
    for (const deadline = performance.now() + LONGEST_MS; !(await hasReached(sequence)); await sleep(25)) {
      if (performance.now() > deadline) throw new Error('The projector did not catch up.');
    }
  };
  const projector = await startService('projector', env);
  try {
    await untilAt(0);
    return (events * 1000) / (await timed(() => untilAt(events)));
  } finally {
    await Promise.all([projector.stop(), watcher.end()]);
  }
}

export async function backlog(rig, scale) {
  const env = await withThreadlog(rig, async (threadlog) => {
    await drive(threadlog.side('in-process'), 32, (done) => done < 20_000 * scale);
    return threadlog.env;
  });
  const { events } = await logInfo(env);
  const source = { natsUrl: rig.natsUrl, stream: env.THREADLOG_NAMESPACE.toUpperCase() };
  const withEmptyTables = async () => ({ ...env, DATABASE_URL: await rig.newDatabase() });

  const emmettRate = async () =>
    inProcessOfItsOwn('peers/emmett.mjs', {
      ...source,
      events: Math.min(events, 40_000),
      databaseUrl: await rig.newDatabase(),
    });

  const rates = { bare: [], ours: [], emmett: [] };
  for (let round = 0; round < ROUNDS; round++) {
    rates.bare.push(await inProcessOfItsOwn('bare/backlog.mjs', { env: await withEmptyTables(), events }));
    rates.ours.push(await projectorRate(await withEmptyTables(), events));
    rates.emmett.push(rig.withPeers ? await emmettRate() : NaN);
  }
  const { bare, ours, emmett } = mapValues(rates, (own) => percentile(own, 0.5));
  const title = `Projector on a backlog of ${events} events, events/s`;
  return [
    {
      title,
      figures: { Threadlog: ours, Emmett: emmett },
      value: ours / emmett,
      unit: '× Emmett',
      atLeast: 4,
    },
    {
      title,
      figures: { Threadlog: ours, 'the bare pipeline': bare },
      value: ours / bare,
      unit: '× the bare pipeline',
      atLeast: 0.5,
    },
  ];
}
