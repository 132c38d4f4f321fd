import {
  applyDecorators,
  createParamDecorator,
  HttpCode,
  RequestMapping,
  RequestMethod,
  Res,
  UseInterceptors,
} from '@nestjs/common';
import type { ExecutionContext } from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Shape, ShapeName } from '@threadlog/api';
import type { Caller, TraceContext } from '@threadlog/events';
import type { Marked } from '../auth/auth.guard';
import { EventStreams } from '../feeds/event-stream';
import type { StreamBody } from '../feeds/event-stream';
import type { Share } from './body-room';
import { describeRoute } from './openapi';
import { ReleaseBody } from './release-body';
import { traceContextIn } from './trace-context';
import { readFields, readId } from './validation';

declare module 'fastify' {
  interface FastifyRequest {
    caller?: Caller;
    tokenExpiresAt?: number;
    stream?: AbortController;
    bodyShare?: Share;
    /** Counts the body, or throws its refusal. */
    beforeParsing?: (body: Buffer) => void;
    /** What the handler was given. */
    input?: { fields: unknown };
  }

  interface FastifyContextConfig {
    /** For hooks, which run before Nest has said which handler a request is for. */
    marked?: Marked;
  }
}

type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

export interface RouteOptions<Takes = ShapeName, Gives = ShapeName, Streams = ShapeName> {
  /** The body, or the query of a GET. */
  takes?: Takes;
  gives?: Gives;
  /** The `data` of its server-sent events. */
  streams?: Streams;
  status?: number;
  header?: 'idempotency-key' | 'last-event-id';
  /** The `:id` in its path need not be a UUID. */
  takesAnyId?: boolean;
}

/** A request, checked. */
export interface Input<Takes extends ShapeName = never> {
  caller: Caller;
  /** From the path. */
  id: string;
  /** The path's other parameters, unchecked. */
  params: Record<string, string>;
  /** Gone from here once the handler returns a stream, so that the stream does not keep a large body in memory. */
  fields: Shape<Takes>;
  idempotencyKey?: string;
  lastEventId?: string;
  trace?: TraceContext;
  /** Makes the body's share of the gateway's room larger, or throws the refusal. */
  takeRoom: (bytes: number) => void;
  /** For a route that streams. It aborts when the stream ends. */
  stream: AbortController;
}

type Answer<Gives extends ShapeName, Streams extends ShapeName> = [Streams] extends [never]
  ? [Gives] extends [never]
    ? void
    : Shape<Gives>
  : StreamBody<Shape<Streams>> | undefined;

const CheckedInput = createParamDecorator(
  ({ takes, takesAnyId }: RouteOptions, context: ExecutionContext) => {
    const request = context.switchToHttp().getRequest<FastifyRequest<{ Params: { id?: string } }>>();
    const { caller, stream, params, headers } = request;
    const input = {
      caller,
      stream,
      id: params.id === undefined || takesAnyId ? params.id : readId(params.id),
      params,
      fields: takes && readFields(takes, request),
      idempotencyKey: headers['idempotency-key'],
      lastEventId: headers['last-event-id'],
      trace: traceContextIn(headers),
      takeRoom: (bytes: number) => request.bodyShare?.take(bytes),
    };
    request.input = input;
    return input;
  },
);

/** Routes a request, checks it and describes it in OpenAPI. The compiler holds the handler to the same shapes. */
export function Route<
  Takes extends ShapeName = never,
  Gives extends ShapeName = never,
  Streams extends ShapeName = never,
>(route: `${Method} /${string}`, summary: string, options: RouteOptions<Takes, Gives, Streams> = {}) {
  type Handler = (
    input: Input<Takes>,
    ...others: FastifyReply[]
  ) => Answer<Gives, Streams> | Promise<Answer<Gives, Streams>>;
  const [method, path] = route.split(' ') as [Method, string];
  return (target: object, key: string, descriptor: { value?: Handler }): void => {
    CheckedInput(options)(target, key, 0);
    // This tells Nest to leave the response to the interceptor.
    if (options.streams) Res()(target, key, 1);
    applyDecorators(
      RequestMapping({ path, method: RequestMethod[method] }),
      HttpCode(options.status ?? 200),
      RouteConfig({ marked: [descriptor.value, target.constructor] }),
      UseInterceptors(...(options.streams ? [EventStreams, ReleaseBody] : [])),
      ...describeRoute(method, path, summary, options),
    )(target, key, descriptor);
  };
}
