export * from './mission';
export * from './missions';
