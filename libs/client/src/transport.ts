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

/** Gives the response if it is a success. It uses only what browsers have too. */
export async function request(
  { url, token, actAs }: Connection,
  method: Method,
  path: string,
  { query = {}, body, headers, signal }: GatewayRequest = {},
): Promise<Response> {
  const target = new URL(url.replace(/\/+$/, '') + path);
  for (const [name, value] of Object.entries(query))
    if (value !== undefined) target.searchParams.set(name, String(value));
  const response = await fetch(target, {
    method,
    headers: {
      authorization: `Bearer ${typeof token === 'function' ? await token() : token}`,
      ...(actAs && customerHeaders(actAs)),
      ...(body && { 'content-type': 'application/json' }),
      ...headers,
    },
    body: body && JSON.stringify(body),
    signal,
  }).catch((cause: unknown) => {
    throw signal?.aborted
      ? cause
      : new GatewayError(`Cannot reach the gateway at ${target.origin}.`, undefined, { cause });
  });
  if (!response.ok) throw new GatewayError(await response.text(), response.status);
  return response;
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
