import { NatsError } from 'nats';
import { API_ERROR } from './errors';
import { LogFullError, LogLimitError } from '@threadlog/log';

const ROOM = {
  server: 'NATS has reached max_file_store. Raise that, or free room with `threadlog erase`.',
  account: 'the NATS account has used its storage quota. Raise that, or free room with `threadlog erase`.',
  stream: 'a stream has reached its size. Raise THREADLOG_MAX_BYTES, or free room with `threadlog erase`.',
};

export type StorageLimit = keyof typeof ROOM;

export function logIsFull(limit: StorageLimit, cause?: unknown): LogFullError {
  return new LogFullError(`The event log is full: ${ROOM[limit]}`, { cause });
}

const STORAGE_LIMITS: Record<number, StorageLimit> = { 10002: 'account', 10023: 'server' };

const SIZES = 'Each of the three streams reserves THREADLOG_MAX_BYTES for each replica.';

/** By JetStream's error code. */
const REMEDIES: Record<number, string> = {
  10026: "Raise the account's max_consumers: a subscriber takes 16 on the log, and each reader one.",
  10027: "Raise the account's max_streams: an installation has three.",
  10047: `${SIZES} Lower it, or raise max_file_store or the account's quota.`,
  10113: 'Set THREADLOG_MAX_BYTES to the size that each of the three streams may reach.',
  10120: 'Set THREADLOG_REPLICAS to a number that the account has a tier for.',
  10122: "Lower THREADLOG_MAX_BYTES, or raise the account's limit for one stream.",
};

/** The error for a refusal that one of the server's limits explains, with its remedy. */
export function limitBehind(error: unknown): LogLimitError | undefined {
  if (error instanceof LogLimitError) return error;
  if (!(error instanceof NatsError) || !error.api_error) return undefined;
  const { err_code: code = 0, description } = error.api_error;
  const storage = STORAGE_LIMITS[code];
  if (storage) return logIsFull(storage, error);
  if (code === API_ERROR.storeFailed && description.includes('maximum bytes'))
    return logIsFull('stream', error);
  // A cluster reports this as a failure to place the stream.
  const remedy = REMEDIES[description.includes('insufficient storage') ? 10047 : code];
  return remedy === undefined
    ? undefined
    : new LogLimitError(`NATS refused: ${description}. ${remedy}`, { cause: error });
}
