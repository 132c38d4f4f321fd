export type { ManagedServer } from './managed-server';
export { startNats } from './nats';
export { startPostgres } from './postgres';
export { provideServers } from './provide-servers';
