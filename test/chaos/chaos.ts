import { hash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startPostgres } from '../support/own-servers';
import { startNatsCluster } from '../support/nats-cluster';
import { scratchDir, Stack } from '../support/stack';
import { until } from '../support/until';
import { audit } from './audit';
import { CONFIG } from './config';
import { faultsOn } from './faults';
import { Instance } from './instance';
import { Load } from './load';

/** Whole numbers below a bound. The seed fixes the faults and their pauses, though not what they happen to hit. */
function seeded(seed) {
  let draws = 0;
  return (bound) => hash('sha256', `${seed} ${draws++}`, 'buffer').readUInt32BE() % bound;
}

/** Sends turns until both counts are reached, while each kind of fault is dealt once a round, in a seeded order. */
export async function runChaos({ turns, faults, seed, only = '', signal, report = () => {} }) {
  const dir = scratchDir();
  const stack = new Stack();
  const servers = [];
  const instances = [];
  try {
    const cluster = await startNatsCluster({ dataDir: join(dir, 'nats'), size: 3 });
    servers.push(...cluster);
    const postgres = await startPostgres({ dataDir: join(dir, 'postgres') });
    servers.push(postgres);
    await stack.start({
      config: CONFIG,
      services: [],
      servers: { natsUrl: cluster.map(({ url }) => url).join(), databaseUrl: postgres.url },
      replicas: 3,
      env: { THREADLOG_RATE_LIMIT: '0' },
    });
    for (const service of ['engine', 'engine', 'projector', 'projector', 'gateway'])
      instances.push(await Instance.create(stack, service));
    await Promise.all(instances.map((instance) => instance.run()));

    const random = seeded(seed);
    const kinds = Object.entries(faultsOn({ stack, instances, cluster, postgres, random })).filter(([name]) =>
      name.includes(only),
    );
    const load = new Load(stack, seeded(`${seed} load`));
    let dealt = 0;
    let isOver = false;
    signal?.addEventListener('abort', () => (isOver = true));
    const hurt = async () => {
      for (let round = []; dealt < faults && !isOver; dealt++) {
        // A fault that meets no work proves nothing.
        const sentBefore = load.sent;
        await until(() => load.sent >= sentBefore + 10 || isOver, 180_000);
        await sleep(random(1000));
        if (round.length === 0) round = [...kinds];
        const [[name, deal]] = round.splice(random(round.length), 1);
        report(
          `${new Date().toISOString()} Fault ${dealt + 1} of ${faults}, after ${load.sent} turns: ${name}`,
        );
        await deal();
      }
    };
    const halves = [hurt(), load.run(() => !isOver && (dealt < faults || load.sent < turns))];
    const outcomes = await Promise.allSettled(
      halves.map((half) => half.catch((error) => ((isOver = true), Promise.reject(error)))),
    );

    const { figures, violations, evidence } = await audit(stack, load);
    const errors = outcomes.flatMap(({ reason }) => reason?.message ?? []);
    const crashed = stack.processes.filter(({ child }) => child.exitCode !== null);
    errors.push(...crashed.map(({ stderr }) => `A service exited by itself:\n${stderr.slice(-2000)}`));
    for (const { service, process } of errors.length > 0 ? instances : [])
      evidence.push([`The last words of ${service}:`, ...process.stderr.split('\n').slice(-5)].join('\n'));
    return { figures: { seed, faults: dealt, ...figures }, violations, errors: [...errors, ...evidence] };
  } finally {
    await stack.stop().finally(() => Promise.all(servers.map((server) => server.stop())));
    for (const instance of instances) instance.closeLinks();
    rmSync(dir, { recursive: true, force: true });
  }
}
