export * from './commands';
export { contractFiles } from './contract';
export { eventDefinitions } from './definitions';
export * from './deltas';
export * from './envelope';
export * from './ids';
export * from './limits';
export * from './people';
export * from './totals';
