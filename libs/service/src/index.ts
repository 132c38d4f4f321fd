export * from './error-text';
export * from './keep-running';
export * from './load-module';
export * from './logger';
export * from './readiness';
export { logSettings } from '@threadlog/event-log';
export * from '@threadlog/settings';
export * from './tokens';
