export { startProjector as start } from '@threadlog-apps/history-projector';
