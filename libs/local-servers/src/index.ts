export type { ManagedServer } from './managed-server';
export { startNats } from './nats';
export { startNatsCluster } from './nats-cluster';
export { startPostgres } from './postgres';
export { provideServers } from './provide-servers';
