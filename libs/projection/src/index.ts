export { readCheckpoint } from './checkpoint';
export type { Checkpoint } from './checkpoint';
export { CONNECT_TIMEOUT_MS, connectDatabase, isBadData, tableExists } from './database';
export type { BatchWriter, Projection, Sql } from './projection';
export { countInstances, projectionFailures, Projector } from './projector';
