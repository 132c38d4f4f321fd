export * from './load-module';
export * from './logger';
export * from './readiness';
export * from './settings';
export * from './tokens';
