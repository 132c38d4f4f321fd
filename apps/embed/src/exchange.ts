// One HTTP request over a connection inside the process.
import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import type { ClientRequest, IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';

export interface Asked {
  method: string;
  headers: Iterable<[name: string, value: string]>;
  body: AsyncIterable<Uint8Array> | Uint8Array[] | null;
  signal?: AbortSignal;
}

/** These describe one connection, and not the message. */
const OF_CONNECTION = ['connection', 'keep-alive', 'transfer-encoding', 'te', 'trailer', 'upgrade', 'expect'];
/** An app may have changed the body and kept its length. Its cookies are its own, and may be over Node's limit. */
const NOT_PASSED_ON = new Set([...OF_CONNECTION, 'content-length', 'cookie', 'host']);
const BODYLESS_STATUSES = [204, 205, 304];

/** It resolves when the answer begins. As with `fetch`, an abort rejects it or fails the body. */
export function exchange(socket: Duplex, path: string, asked: Asked): Promise<Response> {
  return new Promise((resolve, reject) => {
    const { method } = asked;
    // HTTP/2 has pseudo-headers, such as `:path`.
    const passed = [...asked.headers].filter(([name]) => !NOT_PASSED_ON.has(name) && !name.startsWith(':'));
    const headers = { ...Object.fromEntries(passed), connection: 'close' };
    const outgoing = httpRequest({ createConnection: () => socket, method, path, headers });
    let answer: IncomingMessage | undefined;
    const fail = (error: Error) => {
      reject(error);
      answer?.destroy(error);
      outgoing.destroy();
    };
    // This keeps `asked` alive. A Request that has been collected no longer passes an abort on to its signal.
    const abort = () => fail(asked.signal?.reason as Error);
    asked.signal?.addEventListener('abort', abort, { once: true });
    outgoing.once('close', () => asked.signal?.removeEventListener('abort', abort));
    outgoing.on('error', reject);
    outgoing.once('response', (incoming) => {
      answer = incoming;
      // Its error reaches whoever reads the body, and must not end the process if nobody does.
      incoming.on('error', () => {});
      // The request's body may still be on its way, to a gateway that has refused it.
      incoming.once('close', () => socket.destroy());
      resolve(responseOf(incoming, method));
    });
    sendBody(outgoing, asked.body).catch((error: Error) => {
      if (!answer) fail(error);
    });
  });
}

async function sendBody(outgoing: ClientRequest, body: Asked['body']): Promise<void> {
  const closed = new AbortController();
  outgoing.once('close', () => closed.abort());
  for await (const chunk of body ?? []) {
    if (closed.signal.aborted) return;
    if (chunk.length === 0) continue;
    // Only now, since servers give a POST with no body an empty stream, and it must stay one with no body.
    if (!outgoing.headersSent) outgoing.setHeader('transfer-encoding', 'chunked');
    if (!outgoing.write(chunk)) await once(outgoing, 'drain', { signal: closed.signal });
  }
  outgoing.end();
}

function responseOf(incoming: IncomingMessage, method: string): Response {
  const { statusCode: status = 500, headersDistinct } = incoming;
  const headers = new Headers();
  for (const [name, values = []] of Object.entries(headersDistinct))
    if (!OF_CONNECTION.includes(name)) for (const value of values) headers.append(name, value);
  const hasBody = method !== 'HEAD' && !BODYLESS_STATUSES.includes(status);
  if (!hasBody) incoming.resume();
  return new Response(hasBody ? bodyOf(incoming) : null, { status, headers });
}

/** It reads only as its reader does. `Readable.toWeb` can throw out of turn when a stream is cancelled. */
function bodyOf(incoming: IncomingMessage): ReadableStream<Uint8Array> {
  const chunks = incoming[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: () => void incoming.destroy(),
  });
}
