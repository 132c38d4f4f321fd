export { eraseOld } from './by-age';
export { eraseUser, tenantsOf, tracesOf } from './by-user';
export type { Erased, Run } from './run';
