export * from '@threadlog/client';
export * from './config';
export * from './projecting';
export * from './recording';
export * from './subscribing';
