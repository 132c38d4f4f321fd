export { engineService as service } from '@threadlog-apps/engine';
