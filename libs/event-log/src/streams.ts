import { randomUUID } from 'node:crypto';
import { DiscardPolicy, RetentionPolicy, StorageType } from 'nats';
import type { KV, ObjectStore } from 'nats';
import type { Broker } from './connection';
import { API_ERROR, apiErrorCode, UnfitServerError, unless } from './errors';

export interface LogInfo {
  /** Differs between two logs of the same name, and survives a backup. */
  identity: string;
  lastSequence: number;
  events: number;
  bytes: number;
  conversations: number;
}

export interface Buckets {
  bodies: ObjectStore;
  state: KV;
}

export async function logInfo({ manager, names }: Broker): Promise<LogInfo> {
  const { config, state } = await manager.streams.info(names.stream);
  return {
    identity: config.description ?? '',
    lastSequence: state.last_seq,
    events: state.messages,
    bytes: state.bytes,
    conversations: state.num_subjects ?? 0,
  };
}

/** Creates whatever is missing. Of two services that race here one fails, and finds it all when it tries again. */
export async function ensureStreams(broker: Broker): Promise<Buckets> {
  try {
    return await createMissing(broker);
  } catch (error) {
    if (apiErrorCode(error) === API_ERROR.replicasNeedCluster) {
      throw new UnfitServerError(
        `THREADLOG_REPLICAS is ${broker.replicas}, but NATS is not a cluster. Set it to 1, or run a cluster.`,
      );
    }
    const server = broker.nats.info;
    if (server && !server.jetstream && !server.cluster) {
      throw new UnfitServerError(
        'NATS_URL names a server without JetStream. Start nats-server with --jetstream.',
      );
    }
    throw error;
  }
}

async function createMissing({ manager, jetstream, names, replicas }: Broker): Promise<Buckets> {
  if (!(await unless(API_ERROR.streamNotFound, manager.streams.info(names.stream)))) {
    await manager.streams.add({
      name: names.stream,
      // A stream's creation time differs between its replicas, so it cannot be the identity.
      description: `Threadlog event log ${randomUUID()}`,
      subjects: [names.allEvents],
      storage: StorageType.File,
      retention: RetentionPolicy.Limits,
      discard: DiscardPolicy.New,
      deny_purge: true,
      num_replicas: replicas,
    });
  }
  const bodies = await jetstream.views.os(names.bodies, { storage: StorageType.File, replicas });
  // The client swallows a failure to look the bucket up, and would leave it uncreated.
  await bodies.status();
  // Direct reads may be stale, and a revoked token must not come back.
  const state = await jetstream.views.kv(names.state, { replicas, allow_direct: false });
  return { bodies, state };
}

export function replicationWarning({ nats, replicas }: Broker): string | undefined {
  const version = nats.info?.version ?? '';
  if (replicas === 1 || version.localeCompare('2.11', 'en', { numeric: true }) >= 0) return undefined;
  return `NATS ${version} has known faults in replicated streams. Use 2.11 or later with THREADLOG_REPLICAS above 1.`;
}
