export * from '@threadlog/api/client';
export * from './config';
export * from './mcp-config';
export * from './model-config';
export * from './projecting';
export * from './recording';
export * from './subscribing';
export * from './tool-config';
