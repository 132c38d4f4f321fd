export { redactionFrom } from './configured';
export { KEEP_ALL, redactSecrets, SHORTEST_SECRET } from './redact';
export type { Redact } from './redact';
