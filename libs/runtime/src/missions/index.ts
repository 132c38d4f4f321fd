export * from './mission';
export * from './missions';
export { followSchedules, isMissionKey, MissionStore } from './mission-store';
export type { Kept, Schedule } from './mission-store';
