import { randomUUID } from 'node:crypto';
import { DiscardPolicy, RetentionPolicy, StorageType } from 'nats';
import type { StreamConfig } from 'nats';
import type { Broker } from './connection';
import type { Part } from './names';

/**
 * The three streams, in fields that every NATS from 2.9 knows: from 2.12 a server refuses any that it does not.
 * The buckets are spelled out too, because the client's helpers pass their own options on to the server.
 */
export function streamConfigs({
  names,
  replicas,
  maxBytes,
}: Broker): Record<Part, Partial<StreamConfig> & { name: string }> {
  const common = {
    storage: StorageType.File,
    retention: RetentionPolicy.Limits,
    discard: DiscardPolicy.New,
    num_replicas: replicas,
    max_bytes: maxBytes,
  };
  return {
    events: {
      ...common,
      name: names.streams.events,
      // A stream's creation time differs between its replicas, so it cannot be the identity.
      description: `Threadlog event log ${randomUUID()}`,
      subjects: [names.allEvents],
      deny_purge: true,
    },
    bodies: {
      ...common,
      name: names.streams.bodies,
      subjects: [`$O.${names.bodies}.C.>`, `$O.${names.bodies}.M.>`],
      allow_rollup_hdrs: true,
      allow_direct: true,
    },
    state: {
      ...common,
      name: names.streams.state,
      subjects: [names.stateKey('>')],
      max_msgs_per_subject: 1,
      allow_rollup_hdrs: true,
      // Direct reads may be stale, and a revoked token must not come back.
      allow_direct: false,
    },
  };
}
