import {
  applyDecorators,
  ForbiddenException,
  Injectable,
  SetMetadata,
  UnauthorizedException,
} from '@nestjs/common';
import type { CanActivate, ExecutionContext } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { ApiResponse, ApiSecurity } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import type { Caller } from '@threadlog/events';
import { IS_PUBLIC } from '@threadlog/service/host';
import { callerOfSocket } from '../http/in-process';
import { GatewaySettings } from '../settings';
import { actingFor } from './acting-for';
import { Authenticator } from './authenticator';
import { RateLimit } from './rate-limit';

const QUERY_TOKEN = 'threadlog:query-token';
export const INTERNAL = 'threadlog:internal';
export const CALLBACK_TOKEN = 'threadlog:callback-token';

/** A route's handler and its controller, either of which may have its marks. */
export type Marked = Parameters<Reflector['getAllAndOverride']>[1];

/** For streams only: a browser's EventSource cannot send a header. */
export const AcceptsQueryToken = () =>
  applyDecorators(SetMetadata(QUERY_TOKEN, true), ApiSecurity('bearer'), ApiSecurity('query'));

/** For a route that shows internals, or changes the record of what happened. */
export const NotForEndUsers = () =>
  applyDecorators(SetMetadata(INTERNAL, true), ApiResponse({ status: 403, description: 'For an end user.' }));

/** For a route whose `:token` is a job's callback token, which stands in for a sign-in. */
export const TakesCallbackToken = () =>
  applyDecorators(SetMetadata(IS_PUBLIC, true), SetMetadata(CALLBACK_TOKEN, true), ApiSecurity({}));

function headerToken(request: FastifyRequest): string | undefined {
  return /^bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
}

/** The header's token, and failing that the query's. None counts where the app has said who asks. */
export function tokenOf(request: FastifyRequest): string {
  if (callerOfSocket(request.raw.socket)) return '';
  const { token } = request.query as { token?: unknown };
  return headerToken(request) ?? (typeof token === 'string' ? token : '');
}

/**
 * Every route needs a token unless it is marked public. A request with a body was checked before that was read,
 * and is checked again here, since its token may have expired or been revoked while the body came.
 */
@Injectable()
export class AuthGuard implements CanActivate {
  constructor(
    private readonly reflector: Reflector,
    private readonly authenticator: Authenticator,
    private readonly settings: GatewaySettings,
    private readonly rateLimit: RateLimit,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const route = [context.getHandler(), context.getClass()];
    if (this.isMarked(route, IS_PUBLIC)) return true;
    const request = context.switchToHttp().getRequest<FastifyRequest>();
    const caller = await this.signIn(request, route);
    // This bounds stops, decisions, results and deletes, which have no rate of their own.
    const isWrite = request.method !== 'GET' && request.method !== 'HEAD';
    if (isWrite && !caller.admin && !this.isMarked(route, INTERNAL)) this.rateLimit.take(caller, 'write');
    return true;
  }

  /** It does not look at the body, and throws the refusal. */
  async signIn(request: FastifyRequest, route: Marked): Promise<Caller> {
    const caller = callerOfSocket(request.raw.socket) ?? (await this.callerByToken(request, route));
    if (caller instanceof Error) throw caller;
    request.caller = caller;
    if (caller.endUser && this.isMarked(route, INTERNAL))
      throw new ForbiddenException('This route is not open to end users.');
    return caller;
  }

  isMarked(route: Marked, mark: string): boolean {
    return this.reflector.getAllAndOverride<boolean | undefined>(mark, route) === true;
  }

  private async callerByToken(request: FastifyRequest, route: Marked): Promise<Caller> {
    const token = this.isMarked(route, QUERY_TOKEN) ? tokenOf(request) : headerToken(request);
    const holder = token ? await this.authenticator.identify(token) : undefined;
    if (!holder) throw new UnauthorizedException('Send a valid token as "Authorization: Bearer <token>".');
    request.tokenExpiresAt = holder.expiresAt;
    return actingFor(holder.caller, request.headers, this.settings.tenancy);
  }
}
