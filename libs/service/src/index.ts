export { IS_PUBLIC, Public } from './health.controller';
export { logText, messageOf, traceOf } from './error-text';
export { createLogger, sparingWarnings } from './logger';
export type { Logger } from './logger';
export { Readiness } from './readiness';
export * from './service';
export * from './settings';
export * from './tokens';
