import { APICallError, JSONParseError, TypeValidationError } from '@ai-sdk/provider';
import { messageOf } from '@threadlog/service';

/** Why a model call failed, in words for the user, and whether another try may do better. */
export class ModelError extends Error {
  constructor(
    message: string,
    readonly isRetryable = false,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

export const droppedStream = () => new ModelError('its stream ended before the answer did.', true);

/** What the packages throw, or pass on from an error event inside a stream. */
interface Reported {
  message?: unknown;
  type?: unknown;
  code?: unknown;
  statusCode?: unknown;
  isRetryable?: unknown;
  responseBody?: unknown;
  responseHeaders?: Record<string, string>;
}

const PASSING_TROUBLE = /overloaded|rate_limit|api_error|server_error|timeout|UND_ERR|ECONNRESET/;

export function toModelError(error: unknown): ModelError {
  if (error instanceof ModelError) return error;
  // Their messages quote the whole chunk.
  if (JSONParseError.isInstance(error)) return droppedStream();
  if (TypeValidationError.isInstance(error))
    return new ModelError("its stream is not in the provider's format.");

  const reported: Reported = typeof error === 'object' && error !== null ? error : {};
  const status = [reported.statusCode, reported.code].find((value) => typeof value === 'number');
  if (APICallError.isInstance(error) && status === 200 && error.isRetryable) return droppedStream();
  const kind = [reported.code, reported.type].find((value) => typeof value === 'string');
  const isRetryable =
    reported.isRetryable === true ||
    (status === undefined ? PASSING_TROUBLE.test(kind ?? '') : status === 429 || status >= 500);
  // OpenAI reports an empty account as 429, which no wait will cure.
  const isOutOfQuota = [kind, reported.responseBody].join().includes('insufficient_quota');
  const message = typeof reported.message === 'string' ? reported.message : messageOf(error);
  const label = [status !== undefined && `HTTP ${status}`, kind].filter(Boolean).join(', ');
  return new ModelError(
    label ? `${message} (${label})` : message,
    isRetryable && !isOutOfQuota,
    retryAfterMs(reported.responseHeaders?.['retry-after']),
  );
}

function retryAfterMs(header: string | undefined): number | undefined {
  if (!header) return undefined;
  const ms = Number.isNaN(Number(header)) ? Date.parse(header) - Date.now() : Number(header) * 1000;
  return ms >= 0 ? ms : undefined;
}
