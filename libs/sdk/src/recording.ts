export { recordTurn } from './recording/record-turn';
export type { RecordedTool, RecordedUsage, RecordOptions, TurnRecorder } from './recording/types';
