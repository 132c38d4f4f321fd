import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Config, JsonSchema, RunResult, TypedSchema } from '@threadlog/sdk';

export type ServiceName = 'engine' | 'projector' | 'gateway';

/** `console`, or a logger of pino, winston or Nest. Each entry is one line of text. */
export interface AppLogger {
  error(line: string): unknown;
  warn(line: string): unknown;
  info?(line: string): unknown;
  log?(line: string): unknown;
  debug?(line: string): unknown;
}

export interface ThreadlogOptions {
  /** The config, or the path of its module. By default the module that `threadlog engine` would read. */
  config?: Config | string | URL;
  /** Default: NATS_URL, or else a local server. */
  natsUrl?: string;
  /** Default: DATABASE_URL, or else a local server. */
  databaseUrl?: string;
  /** Default: THREADLOG_NAMESPACE. Each namespace needs a database or schema of its own. */
  namespace?: string;
  /** Default: all three. */
  services?: readonly ServiceName[];
  /** Where the gateway listens, or without one, the routes of health. 0 picks a free port. Default: none. */
  port?: number;
  /** Default 127.0.0.1. */
  host?: string;
  /** Any other setting or model key, by its variable's name. These win over `process.env`, and `undefined` unsets. */
  env?: Record<string, string | number | boolean | undefined>;
  /** Gets warnings and errors, or as much as THREADLOG_LOG_LEVEL asks for. Default: JSON lines on stderr. */
  logger?: AppLogger;
}

/** A customer of the app. */
export interface EndUser {
  user: string;
  tenant?: string | null;
  roles?: readonly string[] | null;
  context?: Record<string, unknown> | null;
}

export interface FetchOptions {
  /**
   * The request has this user's rights, whatever token or headers it carries. `undefined` or `null` is nobody, and
   * gets a 401. Without the key, the request signs in by its own token.
   */
  as?: EndUser | null;
  /** Where the routes are mounted. It is taken off the request's path. */
  prefix?: string;
  /** The route to serve, such as `/api/ai-sdk/chat`. With `prefix`, it takes the prefix's place. */
  path?: string;
}

export interface RunOptions<Output = unknown> {
  /** `undefined` or `null` is nobody, and is refused. Without the key, the turn is the admin's. */
  as?: EndUser | null;
  /** Default: a new conversation. */
  threadId?: string;
  agent?: string;
  /** `steer` joins the turn that is running, if it can, and the result is then that turn. */
  mode?: 'queue' | 'steer';
  /** A zod schema or JSON Schema for this one answer. */
  output?: TypedSchema<Output> | JsonSchema;
  /** The client's own JSON, for `ctx.page`. */
  page?: Record<string, unknown>;
  /** It is kept with the message, and returns with it. */
  metadata?: Record<string, unknown>;
  /** A run that is repeated with the same key is one turn. */
  idempotencyKey?: string;
  /** After this long, gives the turn as it stands. Default: it waits until the turn rests. */
  waitMs?: number;
  /** Ends the wait. The turn goes on. */
  signal?: AbortSignal;
}

export type TypedRunResult<Output> = Omit<RunResult, 'output'> & { output: Output | null };

/** Node's or Express's, or Fastify's. */
export type NodeRequest = IncomingMessage | { raw: IncomingMessage };
export type NodeResponse = ServerResponse | { raw: ServerResponse; send(payload: unknown): unknown };

export interface Threadlog {
  /** Set if `port` was given. */
  readonly url?: string;
  /** Sends a message, and gives its turn once that has ended or waits for someone. A refusal is a GatewayError. */
  run<Output = unknown>(content: string, options?: RunOptions<Output>): Promise<TypedRunResult<Output>>;
  /** Serves any route of the gateway. The request's signal, or cancelling the body, ends a stream. */
  fetch(request: Request, options?: FetchOptions): Promise<Response>;
  /** As `fetch`, for Node's `http`, Express, Fastify or Nest. It resolves once the response has ended. */
  handle(request: NodeRequest, response: NodeResponse, options?: FetchOptions): Promise<void>;
  /** Ends the streams, lets running tools finish, and hands the threads to other engines. Safe to repeat. */
  close(): Promise<void>;
}
