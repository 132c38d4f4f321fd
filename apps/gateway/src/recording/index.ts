export type { Fact } from './facts';
export { plan } from './plan';
export type { PlanOptions } from './plan';
export type { Entry } from './planner';
export { readFacts } from './read-facts';
export { evolve, NOTHING_RECORDED } from './recording';
export type { RecordedEvent, Recording } from './recording';
export { redactFacts } from './redact-facts';
export { parseRequest, recordRequest } from './request';
