import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/until';

const RECOVERY_MS = 120_000;

/** The ways in which the system is hurt. Each one mends what it broke before it returns. */
export function faultsOn({ stack, instances, cluster, postgres, random }) {
  const pick = (service) => random(instances[service].length);
  const killService = (service) => async () => {
    const index = pick(service);
    await instances[service][index].kill();
    await sleep(random(1500));
    instances[service][index] = await stack.run(service);
  };
  const streamCluster = async () => {
    const { manager, names } = stack.log.broker;
    const { cluster: info } = await manager.streams.info(names.stream);
    return info.leader && info.replicas.every((replica) => replica.current) && info;
  };

  return {
    'kill -9 engine': killService('engine'),
    'kill -9 projector': killService('projector'),
    'kill -9 gateway': killService('gateway'),
    async 'SIGSTOP engine'() {
      const engine = instances.engine[pick('engine')];
      engine.signal('SIGSTOP');
      // Some freezes end before a takeover, some during one and some after.
      await sleep(4000 + random(11_000));
      engine.signal('SIGCONT');
    },
    async 'kill -9 stream leader'() {
      const { leader } = await until(streamCluster, RECOVERY_MS);
      const server = cluster.find(({ name }) => name === leader);
      await server.kill();
      await sleep(random(6000));
      await server.start();
      await until(streamCluster, RECOVERY_MS);
    },
    async 'kill -9 PostgreSQL'() {
      await postgres.kill();
      await sleep(random(1500));
      await postgres.start();
    },
  };
}
