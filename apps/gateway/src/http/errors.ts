import { Catch, HttpException, Inject } from '@nestjs/common';
import type { ArgumentsHost, ExceptionFilter } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { DamagedLogError, LogLimitError, logText, messageOf, traceOf } from '@threadlog/log';
import { isLogOutage } from '@threadlog/log-nats';
import { OverLimitError, RefusalError } from '@threadlog/events';
import { DatabaseUnavailableError } from '@threadlog/history';
import { LOGGER } from '@threadlog/service/host';
import type { Logger } from '@threadlog/service';
import { KeysUnavailableError } from '../auth/remote-keys';

/** By the code with which an engine, the missions or the recorder refuse. */
export const STATUS_OF_REFUSAL = {
  invalid: 400,
  unknown_agent: 400,
  invalid_arguments: 400,
  always_not_offered: 400,
  unsupported_file: 400,
  invalid_output_schema: 400,
  budget_spent: 402,
  forbidden: 403,
  not_found: 404,
  conversation_not_found: 404,
  gate_not_found: 404,
  turn_not_found: 404,
  call_not_found: 404,
  conflict: 409,
  call_not_waiting: 409,
  message_id_reused: 409,
  message_joined: 409,
  not_with_person: 409,
  gate_closed: 409,
  thread_held: 409,
  too_large: 413,
  mistyped: 422,
  queue_full: 429,
  over_limit: 429,
  hook_failed: 503,
  damaged_log: 503,
  unavailable: 503,
};

/** An outage's own message names servers, settings and remedies, which are for an operator. */
const unavailable = (method: string) =>
  `The service is unavailable. Try again${method === 'POST' ? '; repeat a send with the same Idempotency-Key' : ''}.`;

export const LOG_IS_DOWN = 'The event log is unavailable.';

/** Error bodies are plain text, as in v1. */
@Catch()
export class PlainTextErrors implements ExceptionFilter {
  constructor(@Inject(LOGGER) private readonly logger: Logger) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    const { status, message } = describe(error);
    if (status >= 500) {
      this.logger[status === 503 ? 'warn' : 'error'](
        { route: reply.request.routeOptions.url, status },
        // An unforeseen error may quote the request, as PostgreSQL's do.
        status === 503 ? logText(error) : traceOf(error),
      );
    }
    if (status === 503 || status === 429)
      reply.header('retry-after', String(error instanceof OverLimitError ? error.retryAfterSeconds : 1));
    if (status === 401) reply.header('www-authenticate', 'Bearer');
    reply
      .status(status)
      .type('text/plain; charset=utf-8')
      .header('x-content-type-options', 'nosniff')
      .send(status === 503 && reply.request.caller?.endUser ? unavailable(reply.request.method) : message);
  }
}

function describe(error: unknown): { status: number; message: string } {
  if (error instanceof HttpException) return { status: error.getStatus(), message: error.message };
  if (error instanceof RefusalError) return { status: STATUS_OF_REFUSAL[error.code], message: error.message };
  if (error instanceof KeysUnavailableError)
    return { status: 503, message: 'The keys that check sign-ins are unavailable.' };
  if (error instanceof LogLimitError) return { status: 503, message: error.message };
  if (isLogOutage(error)) return { status: 503, message: LOG_IS_DOWN };
  if (error instanceof DatabaseUnavailableError)
    return { status: 503, message: 'The history database is unavailable.' };
  if (error instanceof DamagedLogError) return { status: 503, message: error.message };
  // Fastify's own refusals, such as 413 and 415.
  const { statusCode } = (error ?? {}) as { statusCode?: unknown };
  if (typeof statusCode === 'number' && statusCode < 500)
    return { status: statusCode, message: messageOf(error) };
  return { status: 500, message: 'Internal error.' };
}
