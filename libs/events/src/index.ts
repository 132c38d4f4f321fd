export * from './arguments';
export { eventDefinitions } from './definitions';
export * from './envelope';
export * from './ids';
export * from './limits';
export * from './totals';
