import { ErrorCode, NatsError } from 'nats';

const NO_LEADER =
  ': no leader answers. If that lasts, check the servers: a cluster also stops like this when its log is full (max_file_store).';

/** NATS did not answer in time. A write may or may not have been stored. */
export class LogUnavailableError extends Error {
  override name = 'LogUnavailableError';

  constructor(what: string, cause?: unknown) {
    const detail = cause instanceof Error ? ` (${cause.message})` : '';
    const hasNoLeader = cause instanceof NatsError && cause.code === (ErrorCode.NoResponders as string);
    const advice = hasNoLeader ? NO_LEADER : `${detail}. Check NATS_URL and the server.`;
    super(`Cannot ${what}: NATS JetStream is unavailable${advice}`, { cause });
  }
}

/** NATS answered, and refused because of one of its limits. That lasts until someone acts. */
export class LogLimitError extends LogUnavailableError {
  override name = 'LogLimitError';

  constructor(message: string, cause?: unknown) {
    super('go on', cause);
    this.message = message;
  }
}

/** A write was refused for lack of room, and was not stored. */
export class LogFullError extends LogLimitError {
  override name = 'LogFullError';
}

/** Stored events break the log's rules, so reading them again will not help. */
export class DamagedLogError extends Error {
  override name = 'DamagedLogError';
}

/** The server can never hold the log as it is set up, however long one waits. */
export class UnfitServerError extends Error {
  override name = 'UnfitServerError';
}

export const API_ERROR = {
  consumerNotFound: 10014,
  noMessage: 10037,
  notEnabledForAccount: 10039,
  messageTooLarge: 10054,
  streamNotFound: 10059,
  storeFailed: 10077,
  replicasNeedCluster: 10074,
};

export function apiErrorCode(error: unknown): number | undefined {
  return error instanceof NatsError ? error.api_error?.err_code : undefined;
}

/** Newer clusters have a code of their own for a write that lost to one which is still being replicated. */
const LOST_RACE = [10071, 10164];

/** Whether a write was refused because its subject had moved on. */
export function isLostRace(error: unknown): boolean {
  return LOST_RACE.includes(apiErrorCode(error) ?? 0);
}

export function isLogOutage(error: unknown): boolean {
  return error instanceof LogUnavailableError || error instanceof NatsError;
}

/** Why a request over core NATS got no answer: nobody listens, or nobody answered in time. */
export function silenceOf(error: unknown): 'absent' | 'late' | undefined {
  if (!(error instanceof NatsError)) return undefined;
  if (error.code === (ErrorCode.NoResponders as string)) return 'absent';
  return error.code === (ErrorCode.Timeout as string) ? 'late' : undefined;
}

/** Turns one expected JetStream error into `undefined`. */
export async function unless<T>(code: number, request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (apiErrorCode(error) === code) return undefined;
    throw error;
  }
}

/** For a reader that can do without a body that is lost. */
export function unlessDamaged(error: unknown): undefined {
  if (!(error instanceof DamagedLogError)) throw error;
  return undefined;
}
