import { Injectable } from '@nestjs/common';
import type { CallHandler, ExecutionContext, NestInterceptor } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { finalize } from 'rxjs';

/** Lets go of a body when its handler returns a stream, which may stay open for days. */
@Injectable()
export class ReleaseBody implements NestInterceptor {
  intercept(context: ExecutionContext, handler: CallHandler) {
    const request = context.switchToHttp().getRequest<FastifyRequest>();
    return handler.handle().pipe(finalize(() => releaseBodyOf(request)));
  }
}

export function releaseBodyOf(request: FastifyRequest): void {
  request.body = undefined;
  // Nest keeps a handler's arguments until the response ends.
  if (request.input) request.input.fields = undefined;
  request.bodyShare?.release();
}
