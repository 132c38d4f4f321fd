import { join, resolve } from 'node:path';
import { connect, StorageType } from 'nats';
import { unpackedNats } from './distribution-packages';
import { installedBinaries } from './installed-binaries';
import { allStarted, type ManagedServer, manageServer, stopAll } from './managed-server';
import { natsFromBinary, natsUrl } from './nats';
import { freePort } from './ports';
import { messageOf, waitUntil } from './support';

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
export async function startNatsCluster(options: {
  dataDir: string;
  size: number;
}): Promise<(ManagedServer & { name: string })[]> {
  const { size } = options;
  if (!Number.isInteger(size) || size < 2) {
    throw new Error(`A NATS cluster cannot have ${size} members. Ask for 2 or more, or use startNats.`);
  }
  const binary = installedBinaries('nats-server')[0] ?? (await unpackedNats());
  const routePorts = await Promise.all(Array.from({ length: size }, freePort));
  const members = await allStarted(
    routePorts.map(async (routePort, index) => {
      const name = `nats-${index + 1}`;
      const dataDir = resolve(options.dataDir, name);
      const cluster = {
        serverName: name,
        routePort,
        peerRoutePorts: routePorts.filter((peer) => peer !== routePort),
      };
      const server = await manageServer(dataDir, async () => {
        const port = await freePort();
        return { url: natsUrl(port), launch: await natsFromBinary(binary, { dataDir }, { port, cluster }) };
      });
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
