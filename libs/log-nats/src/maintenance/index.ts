export { backUp, readBackup, restore } from './backup';
export type { BackupProgress } from './backup';
export {
  eraseConversation,
  eraseIfUnchanged,
  finishErasures,
  noteErasure,
  unfinishedErasures,
} from './erasure';
export { setUpReserve } from './reserve';
