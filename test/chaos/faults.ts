import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/until';

const RECOVERY_MS = 120_000;

const NETWORK_FAULTS = {
  delay: (link, delayMs) => (link.delayMs = delayMs),
  // Healing does not end this one: the service has to notice, and connect again.
  silence: (link) => link.silence(),
  partition: (link) => link.partition(),
};

/** The ways in which the system is hurt. Each one mends what it broke before it returns. */
export function faultsOn({ stack, instances, cluster, postgres, random }) {
  const pick = (...services) => {
    const candidates = instances.filter(({ service }) => services.includes(service));
    return candidates[random(candidates.length)];
  };
  const killService = (service) => async () => {
    const instance = pick(service);
    await instance.process.kill();
    await sleep(random(1500));
    await instance.run();
  };
  // Some faults end before a takeover or a timeout, some during one and some after.
  const aWhile = () => sleep(4000 + random(11_000));
  const networkFaults = (server, users) =>
    Object.entries(NETWORK_FAULTS).map(([name, begin]) => [
      `${name} to ${server}`,
      async () => {
        const links = pick(...users).links[server];
        const delayMs = 100 + random(900);
        for (const link of links) begin(link, delayMs);
        await aWhile();
        for (const link of links) link.heal();
      },
    ]);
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
      const engine = pick('engine').process;
      engine.signal('SIGSTOP');
      await aWhile();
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
    ...Object.fromEntries([
      ...networkFaults('NATS', ['engine', 'projector', 'gateway']),
      ...networkFaults('PostgreSQL', ['projector', 'gateway']),
    ]),
  };
}
