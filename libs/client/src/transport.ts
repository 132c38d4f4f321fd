export interface ClientOptions {
  /** The gateway, such as http://127.0.0.1:3000. */
  url: string;
  token: string;
}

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
  { url, token }: ClientOptions,
  method: 'GET' | 'POST' | 'DELETE',
  path: string,
  { query = {}, body, headers, signal }: GatewayRequest = {},
): Promise<Response> {
  const target = new URL(url.replace(/\/+$/, '') + path);
  for (const [name, value] of Object.entries(query))
    if (value !== undefined) target.searchParams.set(name, String(value));
  const response = await fetch(target, {
    method,
    headers: {
      authorization: `Bearer ${token}`,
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
