import { Injectable } from '@nestjs/common';
import type { CallHandler, ExecutionContext, NestInterceptor } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { finalize } from 'rxjs';
import { tokenOf } from '../../auth/auth.guard';
import { Authenticator } from '../../auth/authenticator';
import { OpenStreams } from '../../feeds/open-streams';

/** A request that waits counts as a stream, which ends when its client goes, its token is revoked or the gateway stops. */
@Injectable()
export class WaitingRequests implements NestInterceptor {
  constructor(
    private readonly streams: OpenStreams,
    private readonly authenticator: Authenticator,
  ) {}

  intercept(context: ExecutionContext, handler: CallHandler) {
    const { request, raw } = context.switchToHttp().getResponse<FastifyReply>();
    // Before the handler runs, so that a refused request has sent no message.
    const stream = this.streams.admit(request.caller);
    request.stream = stream;
    const drop = () => stream.abort();
    raw.once('close', drop);
    if (raw.destroyed) drop();
    const unwatch = this.authenticator.whenRevoked(tokenOf(request), drop);
    return handler.handle().pipe(
      finalize(() => {
        this.streams.close(stream);
        unwatch();
      }),
    );
  }
}
