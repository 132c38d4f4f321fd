export interface ClientOptions {
  /** The gateway, such as http://127.0.0.1:3000. */
  url: string;
  token: string;
}

export interface Connection extends Omit<ClientOptions, 'token'> {
  /** A function is called for each request, and each time a stream reconnects. */
  token: string | (() => string | Promise<string>);
  /** With an admin's token: the customer for whom it acts, and whose rights it then has. */
  actAs?: { user: string; tenant?: string; roles?: string[]; context?: Record<string, unknown> };
  /**
   * A request fails if its answer has not begun after this long, and again if it has not ended. A large body adds
   * a second for each 50 kB. It does not limit an open stream. Without it there is no limit.
   */
  timeoutMs?: number;
}

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

export class GatewayError extends Error {
  override name = 'GatewayError';

  constructor(
    message: string,
    /** Undefined when the gateway could not be reached. */
    readonly status?: number,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

export interface GatewayRequest {
  query?: Record<string, string | number | boolean | undefined>;
  body?: object;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

const SLOWEST_BYTES_PER_MS = 50;

/** Gives the response if it is a success. It uses only what browsers have too. */
export function request(connection: Connection, method: Method, path: string, details?: GatewayRequest) {
  return exchange(connection, method, path, details, (response) => Promise.resolve(response));
}

/** As `request`, for an answer that `read` takes whole. */
export async function exchange<Reply>(
  { url, token, actAs, timeoutMs }: Connection,
  method: Method,
  path: string,
  { query = {}, body, headers, signal }: GatewayRequest = {},
  read: (response: Response) => Promise<Reply>,
): Promise<Reply> {
  const target = new URL(url.replace(/\/+$/, '') + path);
  for (const [name, value] of Object.entries(query))
    if (value !== undefined) target.searchParams.set(name, String(value));
  const overdue = new AbortController();
  const sent = {
    method,
    headers: {
      authorization: `Bearer ${typeof token === 'function' ? await token() : token}`,
      ...(actAs && customerHeaders(actAs)),
      ...(body && { 'content-type': 'application/json' }),
      ...headers,
    },
    body: body && JSON.stringify(body),
    signal: timeoutMs === undefined ? signal : AbortSignal.any([overdue.signal, ...(signal ? [signal] : [])]),
  };
  const inTime = async <Result>(transfer: Promise<Result>, bytes: number): Promise<Result> => {
    const limit = timeoutMs === undefined ? undefined : timeoutMs + bytes / SLOWEST_BYTES_PER_MS;
    const timer = limit === undefined ? undefined : setTimeout(() => overdue.abort(), limit);
    try {
      return await transfer;
    } catch (cause) {
      if (signal?.aborted) throw cause;
      const problem = overdue.signal.aborted ? 'No answer in time from' : 'Cannot reach';
      throw new GatewayError(`${problem} the gateway at ${target.origin}.`, undefined, { cause });
    } finally {
      clearTimeout(timer);
    }
  };
  const response = await inTime(fetch(target, sent), sent.body?.length ?? 0);
  const bytes = Number(response.headers.get('content-length'));
  if (!response.ok) throw new GatewayError(await inTime(response.text(), bytes), response.status);
  return inTime(read(response), bytes);
}

function customerHeaders({ user, tenant = '', roles = [], context = {} }: NonNullable<Connection['actAs']>) {
  // The gateway would read these as other names than were meant.
  if (roles.some((role) => role.includes(',')))
    throw new GatewayError('actAs.roles: a role must have no comma.', 400);
  if ([user, tenant].some((name) => name !== name.trim()))
    throw new GatewayError('actAs: user and tenant must not begin or end with a space.', 400);
  return {
    'threadlog-user': asUtf8(user),
    'threadlog-tenant': asUtf8(tenant),
    'threadlog-roles': asUtf8(roles.join()),
    'threadlog-context': asUtf8(JSON.stringify(context)),
  };
}

/** `fetch` sends each character of a header as one byte. */
const asUtf8 = (text: string) =>
  Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join('');

/** Whether trying again cannot mend it. */
export function isRefusal(error: unknown): boolean {
  return (
    error instanceof GatewayError && error.status !== undefined && error.status < 500 && error.status !== 429
  );
}
