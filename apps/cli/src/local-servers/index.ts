export { startNats } from './nats';
export { keepFromOthers, writePrivateFile } from './private-files';
export { provideServers } from './provide-servers';
export { waitUntil } from './support';
