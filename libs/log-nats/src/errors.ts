import { ErrorCode, NatsError } from 'nats';
import { LogUnavailableError } from '@threadlog/log';

const NO_LEADER =
  ': no leader answers. If that lasts, check the servers: a cluster also stops like this when its log is full (max_file_store).';

const HOPELESS = new Set<string>([
  ErrorCode.ConnectionClosed,
  ErrorCode.ConnectionDraining,
  ErrorCode.MaxPayloadExceeded,
  ErrorCode.PermissionsViolation,
]);

/** `what` completes "Cannot ...". */
export function unavailable(what: string, cause?: unknown): LogUnavailableError {
  const code = cause instanceof NatsError ? cause.code : '';
  const detail = cause instanceof Error ? ` (${cause.message})` : '';
  const advice =
    code === (ErrorCode.NoResponders as string) ? NO_LEADER : `${detail}. Check NATS_URL and the server.`;
  const isFinal = HOPELESS.has(code) || apiErrorCode(cause) === API_ERROR.messageTooLarge;
  return new LogUnavailableError(`Cannot ${what}: NATS JetStream is unavailable${advice}`, {
    cause,
    isFinal,
  });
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

/** Turns one expected JetStream error into `undefined`. */
export async function unless<T>(code: number, request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (apiErrorCode(error) === code) return undefined;
    throw error;
  }
}
