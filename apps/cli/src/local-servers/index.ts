export type { ManagedServer } from './managed-server';
export { startNats } from './nats';
export { startPostgres } from './postgres';
export { keepFromOthers, writePrivateFile } from './private-files';
export { provideServers } from './provide-servers';
