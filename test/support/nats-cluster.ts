import { join, resolve } from 'node:path';
import { connect, StorageType } from 'nats';
import { messageOf } from '@threadlog/log';
import { freePort, LOOPBACK } from '../../apps/cli/src/local-servers/ports';
import { waitUntil } from '../../apps/cli/src/local-servers/support';
import { startNats, stopAll } from './own-servers';

const ELECTION_TIMEOUT_MS = 60_000;
const MAX_REPLICAS = 5;
const PROBE_STREAM = 'LOCAL_SERVERS_PROBE';

/** A new meta leader answers before it knows its peers, so ask it to place a stream on them. */
async function placeProbeStream(servers: string[]): Promise<void> {
  const connection = await connect({ servers, reconnect: false });
  try {
    const { streams } = await connection.jetstreamManager({ timeout: 1_000 });
    const replicas = Math.min(servers.length, MAX_REPLICAS);
    await streams.add({ name: PROBE_STREAM, storage: StorageType.Memory, num_replicas: replicas });
    await streams.delete(PROBE_STREAM);
  } finally {
    await connection.close();
  }
}

/** Resolves once JetStream has a meta leader. Each `name` is that member's `server_name`. */
export async function startNatsCluster(options: { dataDir: string; size: number }) {
  const { size } = options;
  if (!Number.isInteger(size) || size < 2) {
    throw new Error(`A NATS cluster cannot have ${size} members. Ask for 2 or more, or use startNats.`);
  }
  const routePorts = await Promise.all(Array.from({ length: size }, freePort));
  const members = await allStarted(
    routePorts.map(async (routePort, index) => {
      const name = `nats-${index + 1}`;
      const dataDir = resolve(options.dataDir, name);
      const routes = routePorts.flatMap((peer) => (peer === routePort ? [] : `nats://${LOOPBACK}:${peer}`));
      // Clients are given every URL, and one that goes through a proxy must not learn a way around it.
      const config = `server_name: "${name}"
        cluster { name: threadlog, no_advertise: true, listen: "${LOOPBACK}:${routePort}", routes: ${JSON.stringify(routes)} }`;
      const server = await startNats({ dataDir, extras: { config } });
      return { ...server, name };
    }),
  );

  let cause: unknown;
  const canPlaceStreams = async () => {
    try {
      await placeProbeStream(members.map(({ url }) => url));
      return true;
    } catch (error) {
      cause = error;
      return false;
    }
  };
  if (await waitUntil(canPlaceStreams, ELECTION_TIMEOUT_MS)) return members;
  await stopAll(members);
  throw new Error(
    `The NATS cluster had no working JetStream leader after ${ELECTION_TIMEOUT_MS / 1000} s ` +
      `(${messageOf(cause)}). See ${join(options.dataDir, '*', 'server.log')}.`,
    { cause },
  );
}

/** Starts all or none: if one fails, the others are stopped. */
async function allStarted(starts) {
  const outcomes = await Promise.allSettled(starts);
  const started = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : []));
  const failure = outcomes.find((outcome) => outcome.status === 'rejected');
  if (!failure) return started;
  await stopAll(started);
  throw failure.reason;
}
