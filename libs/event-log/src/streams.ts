import type { Broker } from './connection';
import { API_ERROR, apiErrorCode, UnfitServerError, unless } from './errors';
import { streamConfigs } from './stream-configs';

export interface LogInfo {
  /** Differs between two logs of the same name, and survives a backup. */
  identity: string;
  lastSequence: number;
  events: number;
  bytes: number;
  conversations: number;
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
export async function ensureStreams(broker: Broker): Promise<void> {
  try {
    await createMissing(broker);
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

async function createMissing(broker: Broker): Promise<void> {
  const { streams } = broker.manager;
  for (const config of Object.values(streamConfigs(broker))) {
    if (!(await unless(API_ERROR.streamNotFound, streams.info(config.name)))) await streams.add(config);
  }
}

export function replicationWarning({ nats, replicas }: Broker): string | undefined {
  const version = nats.info?.version ?? '';
  if (replicas === 1 || version.localeCompare('2.11', 'en', { numeric: true }) >= 0) return undefined;
  return `NATS ${version} has known faults in replicated streams. Use 2.11 or later with THREADLOG_REPLICAS above 1.`;
}
