export { KEEP_ALL, redactCredentials, redactSecrets, SHORTEST_SECRET, SIGN_IN_SECRETS } from './redact';
export type { Redact } from './redact';
