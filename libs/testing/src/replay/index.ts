export { Replay } from './replay';
export type { ReplayEnd } from './replay';
export { selectTurns } from './select';
export type { TurnFilter } from './select';
export * from './types';
