export { eraseOld } from './by-age';
export { eraseUser, tenantsOf, tracesOf } from './by-user';
export type { Erased, BulkErasure } from './bulk-erasure';
