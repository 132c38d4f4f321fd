export { forgetCheckpoint, readCheckpoint, readCheckpoints } from './checkpoint';
export type { Checkpoint } from './checkpoint';
export { connectDatabase, isBadData, QuietClient, tableExists } from './database';
export type { Counts, Difference } from './differences';
export { TryAgainError } from './projection';
export type { BatchWriter, ProjectedTable, Projection, Sql } from './projection';
export { countInstances, projectionFailures, Projector } from './projector';
export { rebuild, verify } from './rebuild';
export type { Rebuilt, ReplayJob, Verified } from './rebuild';
