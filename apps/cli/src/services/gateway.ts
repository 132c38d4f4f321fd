export { startGateway as start } from '@threadlog-apps/gateway';
