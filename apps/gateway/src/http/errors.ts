import { Catch, HttpException, HttpStatus, Inject } from '@nestjs/common';
import type { ArgumentsHost, ExceptionFilter } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { DamagedLogError, isLogOutage, LogLimitError } from '@threadlog/event-log';
import { DatabaseUnavailableError } from '@threadlog/history';
import { LOGGER } from '@threadlog/host';
import { logText, messageOf, traceOf } from '@threadlog/service';
import type { Logger } from '@threadlog/service';
import { RateLimitError } from '../auth/rate-limit';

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
      reply.header('retry-after', String(error instanceof RateLimitError ? error.retryAfterSeconds : 1));
    if (status === 401) reply.header('www-authenticate', 'Bearer');
    reply
      .status(status)
      .type('text/plain; charset=utf-8')
      .header('x-content-type-options', 'nosniff')
      .send(message);
  }
}

function describe(error: unknown): { status: number; message: string } {
  if (error instanceof HttpException) return { status: error.getStatus(), message: error.message };
  if (error instanceof LogLimitError)
    return { status: HttpStatus.SERVICE_UNAVAILABLE, message: error.message };
  if (isLogOutage(error))
    return { status: HttpStatus.SERVICE_UNAVAILABLE, message: 'The event log is unavailable.' };
  if (error instanceof DatabaseUnavailableError) {
    return { status: HttpStatus.SERVICE_UNAVAILABLE, message: 'The history database is unavailable.' };
  }
  if (error instanceof DamagedLogError)
    return { status: HttpStatus.SERVICE_UNAVAILABLE, message: error.message };
  // Fastify's own refusals, such as 413 and 415.
  const { statusCode } = (error ?? {}) as { statusCode?: unknown };
  if (typeof statusCode === 'number' && statusCode < 500)
    return { status: statusCode, message: messageOf(error) };
  return { status: HttpStatus.INTERNAL_SERVER_ERROR, message: 'Internal error.' };
}
