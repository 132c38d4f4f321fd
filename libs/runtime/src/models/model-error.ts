import { APICallError, JSONParseError, TypeValidationError } from '@ai-sdk/provider';
import { KEEP_ALL } from '@threadlog/redaction';
import type { Redact } from '@threadlog/redaction';
import { messageOf } from '@threadlog/log';
import { isFilterRefusal } from '../core/context/withheld';
import { causeIn, codesIn, waitMsIn } from './error-body';

/**
 * - `passing`: another try may do better.
 * - `exhausted`: the account has nothing left, so only another model can help.
 * - `overflow`: the request is too long for the model.
 * - `filtered`: the provider's content filter refused it.
 * - `refused`: anything else.
 */
type Kind = 'passing' | 'garbled' | 'exhausted' | 'overflow' | 'filtered' | 'refused';

/** Why a model call failed, in words for the user. */
export class ModelError extends Error {
  constructor(
    message: string,
    readonly kind: Kind = 'refused',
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
  statusCode?: unknown;
  isRetryable?: unknown;
  responseBody?: string;
  responseHeaders?: Record<string, string>;
}

const PASSING_TROUBLE = /overloaded|rate_limit|api_error|server_error|timeout|UND_ERR|ECONNRESET/;
/** The provider could not read the call that its own model wrote. */
const REJECTED_CALL =
  /tool_use_failed|output_parse_failed|failed to (call a function|parse tool call)|error parsing tool call/i;
/** OpenAI reports an empty account as 429, which no wait will cure. */
const OUT_OF_CREDIT = /insufficient_quota|insufficient (balance|credits)|credit balance is too low/i;
const OVERFLOWS = [
  /context[ _](length|window|size|limit)/i,
  /(prompt|input) (is )?too (long|large)/i,
  /maximum (prompt|allowed input|model) length|max_(model_len|seq_len)|range of input length/i,
  /token (count|limit).{0,60}exceed|exceed.{0,20}token limit|too many (input )?tokens/i,
  /reduce the length of the messages|tokens.{0,40}must be <=/i,
];

export function toModelError(error: unknown, withoutKeys: Redact): ModelError {
  if (error instanceof ModelError) return error;
  // Their messages quote the whole chunk.
  if (JSONParseError.isInstance(error)) return droppedStream();
  if (TypeValidationError.isInstance(error)) {
    const message = causeIn(error.value, withoutKeys);
    return message
      ? toModelError({ message }, KEEP_ALL)
      : new ModelError("its stream is not in the provider's format.");
  }

  const reported: Reported = typeof error === 'object' && error !== null ? error : {};
  const status = [reported.statusCode, reported.code].find((value) => typeof value === 'number');
  if (APICallError.isInstance(error) && status === 200 && error.isRetryable) return droppedStream();
  const code = [reported.code, reported.type].find((value) => typeof value === 'string');
  const { responseBody, responseHeaders } = reported;
  const inBody = causeIn(error instanceof Error ? responseBody : error, withoutKeys);
  const cause = inBody ?? (withoutKeys(wordsOf(error, reported)) || 'it gave no reason');
  const label = [status !== undefined && `HTTP ${status}`, code && withoutKeys(code)]
    .filter(Boolean)
    .join(', ');
  const isPassing =
    reported.isRetryable === true ||
    (status === undefined ? PASSING_TROUBLE.test(code ?? '') : status === 429 || status >= 500);
  // The rest of a body may quote the request, and a user's words must not pass for the server's.
  const told = [cause, code, ...codesIn(responseBody)].join(' ');
  return new ModelError(
    label ? `${cause} (${label})` : cause,
    kindOf(told, status) ?? (isPassing ? 'passing' : 'refused'),
    waitMsIn(responseHeaders, responseBody ?? cause),
  );
}

function wordsOf(error: unknown, { message }: Reported): string {
  // Of an answer whose body cannot be read, the packages' own words say only that.
  if (APICallError.isInstance(error) && error.statusCode && error.cause && !error.responseBody)
    return `its answer could not be read: ${messageOf(error.cause)}`;
  return typeof message === 'string' ? message : messageOf(error);
}

/** Servers give all of these the same status as other refusals, so only their words tell them apart. */
function kindOf(told: string, status: number | undefined): Kind | undefined {
  if (status === 402 || OUT_OF_CREDIT.test(told)) return 'exhausted';
  // A limit of tokens per minute is worded much like a limit per request.
  if (status === 429) return 'passing';
  if (REJECTED_CALL.test(told)) return 'passing';
  if (status === 413 || OVERFLOWS.some((wording) => wording.test(told))) return 'overflow';
  return isFilterRefusal(told) ? 'filtered' : undefined;
}
