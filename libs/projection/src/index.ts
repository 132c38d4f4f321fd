export type { TablePair } from './catalog';
export { forgetCheckpoint, mismatch, readCheckpoint, readCheckpoints, reportIfLogLost } from './checkpoint';
export type { Checkpoint } from './checkpoint';
export { ReadingClient, WorkingClient } from './clients';
export {
  admittedRoute,
  connectDatabase,
  isBadData,
  openClient,
  OWN_SCHEMA,
  ownTable,
  tableExists,
  withConnection,
} from './database';
export type { Counts, Difference, Scope } from './differences';
export { ADMITTED, TryAgainError } from './projection';
export type { BatchWriter, Commit, Inserts, ProjectedTable, Projection, Sql } from './projection';
export { countInstances } from './instances';
export { projectionFailures } from './metrics';
export { Projector } from './projector';
export { rebuild, verify } from './rebuild';
export type { Rebuilt, ReplayJob, Verified } from './rebuild';
export { standardise } from './session-settings';
