import { APICallError, JSONParseError, TypeValidationError } from '@ai-sdk/provider';
import type { Redact } from '@threadlog/redaction';
import { messageOf } from '@threadlog/log';
import { causeIn, codesIn, waitMsIn } from './error-body';
import { kindOf } from './error-kind';
import type { ErrorKind } from './error-kind';

/** Why a model call failed, in words for the user. */
export class ModelError extends Error {
  constructor(
    message: string,
    readonly kind: ErrorKind = 'refused',
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

/** Nothing came for too long. */
export class StallError extends ModelError {
  constructor(message: string) {
    super(message, 'passing');
  }
}

/** The model refused the files of the message that it was to answer. */
export class FileRefusedError extends ModelError {
  constructor(
    refusal: string,
    readonly publicMessage: string,
  ) {
    super(refusal);
  }
}

export const droppedStream = () => new ModelError('its stream ended before the answer did.', 'passing');

/** What the packages throw, or pass on from an error event inside a stream. */
interface Reported {
  message?: unknown;
  type?: unknown;
  code?: unknown;
  name?: unknown;
  cause?: unknown;
  statusCode?: unknown;
  status?: unknown;
  /** Of the AWS SDK. */
  $metadata?: { httpStatusCode?: unknown };
  isRetryable?: unknown;
  responseBody?: string;
  responseHeaders?: Record<string, string>;
}

const MOST_CAUSES = 5;

export function toModelError(error: unknown, withoutKeys: Redact): ModelError {
  if (error instanceof ModelError) return error;
  // Their messages quote the whole chunk.
  if (JSONParseError.isInstance(error)) return droppedStream();
  if (TypeValidationError.isInstance(error)) {
    const isAnError = causeIn(error.value, withoutKeys) !== undefined;
    return isAnError
      ? toModelError(error.value, withoutKeys)
      : new ModelError("its stream is not in the provider's format.");
  }

  const reported = asReported(error);
  const status = statusOf(reported);
  if (APICallError.isInstance(error) && status === 200 && error.isRetryable) return droppedStream();
  const code = [reported.code, reported.type].find((value) => typeof value === 'string');
  const { responseBody, responseHeaders } = reported;
  const inBody = causeIn(error instanceof Error ? responseBody : error, withoutKeys);
  const cause = inBody ?? (withoutKeys(wordsOf(error, reported)) || 'it gave no reason');
  const label = [status !== undefined && `HTTP ${status}`, code && withoutKeys(code)]
    .filter(Boolean)
    .join(', ');
  // The rest of a body may quote the request, and a user's words must not pass for the server's.
  const codes = [...codesOf(reported), ...codesIn(responseBody)];
  const waitMs = waitMsIn(responseHeaders, responseBody ?? cause);
  const kind = kindOf({ message: cause, codes, status, isRetryable: reported.isRetryable === true, waitMs });
  return new ModelError(label ? `${cause} (${label})` : cause, kind, waitMs);
}

const asReported = (error: unknown): Reported => (typeof error === 'object' && error !== null ? error : {});

/** A `code` may also be a number of the provider's own. */
function statusOf({ statusCode, status, $metadata, code }: Reported): number | undefined {
  return [statusCode, status, $metadata?.httpStatusCode, code]
    .map((value) => (typeof value === 'string' ? Number(value) : value))
    .find((value): value is number => typeof value === 'number' && value >= 200 && value < 600);
}

/** Those of its causes too, where a failed connection has its own. */
function codesOf({ code, type, name, status, cause }: Reported, depth = 0): string[] {
  const own = [code, type, name, status].filter((value) => typeof value === 'string');
  return cause && depth < MOST_CAUSES ? [...own, ...codesOf(asReported(cause), depth + 1)] : own;
}

function wordsOf(error: unknown, { message }: Reported): string {
  // Of an answer whose body cannot be read, the packages' own words say only that.
  if (APICallError.isInstance(error) && error.statusCode && error.cause && !error.responseBody)
    return `its answer could not be read: ${messageOf(error.cause)}`;
  return typeof message === 'string' ? message : messageOf(error);
}
