export { IS_PUBLIC, Public } from './health.controller';
export { createLogger, messageOf } from './logger';
export type { Logger } from './logger';
export { Readiness } from './readiness';
export * from './service';
export * from './settings';
export * from './tokens';
