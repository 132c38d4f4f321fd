export { projectorService as service } from '@threadlog-apps/history-projector';
