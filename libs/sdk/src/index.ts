export * from '@threadlog/api/client';
export * from './config';
export * from './projecting';
export * from './recording';
export * from './subscribing';
