export { checkDatabase, checkDatabaseIfUp } from './data-source';
export type * from './entities';
export * from './queries/conversations';
export * from './queries/gates';
export * from './queries/history-database';
export * from './queries/history-page';
export { apiTime } from './v1';
export type { V1Call, V1Turn } from './v1';
export { HISTORY, HistoryProjection } from './writing/history-projection';
