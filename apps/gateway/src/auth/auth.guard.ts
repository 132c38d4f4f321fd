import { hash, timingSafeEqual } from 'node:crypto';
import { createParamDecorator, Injectable, UnauthorizedException } from '@nestjs/common';
import type { CanActivate, ExecutionContext } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import type { FastifyRequest } from 'fastify';
import type { Caller } from '@threadlog/commands';
import { IS_PUBLIC } from '@threadlog/service';
import { GatewaySettings } from '../settings';

type AuthenticatedRequest = FastifyRequest & { caller?: Caller };

const ADMIN: Caller = { userId: 'admin', admin: true };
const digest = (token: string) => hash('sha256', token, 'buffer');

/** Every route needs a token unless it is marked public. */
@Injectable()
export class AuthGuard implements CanActivate {
  private readonly adminDigest: Buffer;

  constructor(
    private readonly reflector: Reflector,
    settings: GatewaySettings,
  ) {
    this.adminDigest = digest(settings.adminToken);
  }

  canActivate(context: ExecutionContext): boolean {
    if (this.reflector.getAllAndOverride<boolean>(IS_PUBLIC, [context.getHandler(), context.getClass()]))
      return true;
    const request = context.switchToHttp().getRequest<AuthenticatedRequest>();
    const token = /^bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
    if (!token || !timingSafeEqual(digest(token), this.adminDigest)) {
      throw new UnauthorizedException('Send a valid token as "Authorization: Bearer <token>".');
    }
    request.caller = ADMIN;
    return true;
  }
}

export const CurrentCaller = createParamDecorator(
  (_data: unknown, context: ExecutionContext) =>
    context.switchToHttp().getRequest<AuthenticatedRequest>().caller,
);
