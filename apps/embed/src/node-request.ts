import type { IncomingMessage, ServerResponse } from 'node:http';
import { finished, pipeline } from 'node:stream/promises';
import type { Connect } from '@threadlog-apps/gateway';
import type { Asked } from './exchange';
import { routeOf } from './mount';
import { serve, signInOf } from './serve';
import type { FetchOptions, NodeRequest, NodeResponse } from './types';

/** What Express, Fastify and Nest add to a request. */
interface Additions {
  originalUrl?: string;
  body?: unknown;
  rawBody?: unknown;
}

export async function serveNodeRequest(
  connect: Connect,
  request: NodeRequest,
  response: NodeResponse,
  options: FetchOptions = {},
): Promise<void> {
  const incoming = 'raw' in request ? request.raw : request;
  const outgoing = 'raw' in response ? response.raw : response;
  const additions = request as Additions;
  // Express takes a mount point off `url`, but a `prefix` is written as the browser sees it.
  const target = (options.prefix === undefined ? undefined : additions.originalUrl) ?? incoming.url ?? '';
  const route = target.startsWith('/') ? routeOf(new URL(`http://threadlog${target}`), options) : undefined;
  const gone = new AbortController();
  // It also settles for a client that has gone already.
  const ended = finished(outgoing).catch(() => gone.abort());
  try {
    const answer = await serve(connect, signInOf(options, 'by-token'), route, {
      method: incoming.method ?? 'GET',
      headers: Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]),
      body: bodyOf(incoming, additions),
      signal: gone.signal,
    });
    // The rest of a refused body is never read, and would hold up the next request on its connection.
    if (incoming.httpVersionMajor === 1 && !incoming.complete) outgoing.setHeader('connection', 'close');
    // Fastify takes a Response, and adds the headers that the app has set.
    if ('raw' in response) response.send(answer);
    else await write(answer, response);
    await ended;
  } catch (error) {
    // A client that hangs up, or a stream that is cut, is nothing that the app could answer.
    if (!outgoing.destroyed && !incoming.socket.destroyed) throw error;
  }
}

/** A framework may have read the body already. */
function bodyOf(incoming: IncomingMessage, { body, rawBody }: Additions): Asked['body'] {
  // Destroying the request would close its connection before a refusal is sent.
  if (!incoming.readableDidRead) return incoming.iterator({ destroyOnReturn: false });
  const read = rawBody ?? body;
  if (read === undefined) return null;
  if (read instanceof Uint8Array) return [read];
  return [Buffer.from(typeof read === 'string' ? read : JSON.stringify(read))];
}

async function write({ status, headers, body }: Response, outgoing: ServerResponse): Promise<void> {
  outgoing.writeHead(status, Object.fromEntries(headers));
  if (body) await pipeline(body, outgoing);
  else outgoing.end();
}
