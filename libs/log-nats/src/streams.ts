import { cursorAt } from '@threadlog/log';
import type { LogInfo } from '@threadlog/log';
import type { Broker } from './connection';
import { API_ERROR, apiErrorCode, UnfitServerError, unless } from './errors';
import { limitBehind } from './limits';
import { PARTS } from './names';
import { isOlderThan } from './server';
import { streamConfigs } from './stream-configs';

export async function logInfo({ manager, names }: Broker): Promise<LogInfo> {
  const { config, state } = await manager.streams.info(names.stream);
  return {
    identity: config.description ?? '',
    end: cursorAt(state.last_seq),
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
    const limit = limitBehind(error);
    if (limit)
      throw new UnfitServerError(`Cannot set up the log's streams. ${limit.message}`, { cause: error });
    const server = broker.nats.info;
    if (apiErrorCode(error) === API_ERROR.notEnabledForAccount && !server?.cluster) {
      throw new UnfitServerError('The NATS account has no JetStream. Enable it for the account.');
    }
    if (server && !server.jetstream && !server.cluster) {
      throw new UnfitServerError(
        'NATS_URL names a server without JetStream. Start nats-server with --jetstream.',
      );
    }
    throw error;
  }
}

async function createMissing(broker: Broker): Promise<void> {
  const { manager, maxBytes = 0, space } = broker;
  const configs = streamConfigs(broker);
  for (const part of PARTS) {
    const { name } = configs[part];
    const { config } =
      (await unless(API_ERROR.streamNotFound, manager.streams.info(name))) ??
      (await manager.streams.add(configs[part]));
    if (config.max_bytes < 0) continue;
    space.sized.add(part);
    // A size is only ever raised: to fit a lower one, the server would delete the oldest messages.
    if (maxBytes > config.max_bytes) await manager.streams.update(name, { max_bytes: maxBytes });
  }
  await space.learnQuota();
}

export function serverWarnings({ nats, replicas, maxBytes, space }: Broker): string[] {
  const server = `NATS ${nats.info?.version}`;
  const warnings: string[] = [];
  if (replicas > 1 && isOlderThan(nats, '2.11')) {
    warnings.push(
      `${server} has known faults in replicated streams. Use 2.11 or later with THREADLOG_REPLICAS above 1.`,
    );
  }
  if (maxBytes && space.sized.size < PARTS.length) {
    warnings.push(
      'THREADLOG_MAX_BYTES does not apply to streams that were created without a size. Take a backup and restore it.',
    );
  }
  if (space.mayDropOldest) {
    warnings.push(
      `${server} can delete the oldest events of a stream that reaches its size, so each write is checked first. ` +
        'Use 2.10.5 or later with THREADLOG_MAX_BYTES.',
    );
  }
  if (space.mayLoseHead) {
    warnings.push(
      `${server} can lose track of a conversation when the account reaches its quota, so each write is checked first. ` +
        'Use 2.10.12 or later with a quota.',
    );
  }
  return warnings;
}
