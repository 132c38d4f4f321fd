export { IS_PUBLIC } from './health.controller';
export * from './service';
