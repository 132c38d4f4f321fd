import { pickBy } from 'es-toolkit/object';
import { isObject, parseOutput } from '@threadlog/turn';
import { httpDispatcher } from '../http-client';
import { lazy } from '../lazy';
import { ModelError } from './model-error';

const END_OF_EVENT = Buffer.from('\n\n');
const MOST_REDIRECTS = 5;
const HARMLESS_HEADERS = /^(content-type|accept|user-agent|anthropic-(version|beta))$/i;

interface Outgoing {
  method?: string;
  headers: Record<string, string>;
  body: string;
  signal?: AbortSignal | null;
}

/**
 * The `fetch` that provider packages are given. It costs far less than Node's own, and leaves it to
 * modelTimeoutMs how long a model may think in silence, where Node's gives up after five minutes.
 */
export const modelFetch: typeof fetch = async (url, { method, headers, body, signal } = {}) => {
  const request = { method, headers: headers as Record<string, string>, body: body as string, signal };
  const answer = await send(new URL(url), request);
  const init = { status: answer.statusCode, headers: answer.headers as Record<string, string> };
  if (init.status !== 200) return new Response((await answer.body.text()) || null, init);
  if (init.headers['content-type']?.startsWith('application/json'))
    return whole(await answer.body.text(), init);

  const chunks = answer.body[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
  const stream = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const { done, value } = await chunks.next();
      // The event parser drops a last event that no blank line follows, and it may be the end of the answer.
      controller.enqueue(done ? END_OF_EVENT : value);
      if (done) controller.close();
    },
    cancel: () => void answer.body.destroy(),
  });
  return new Response(stream, init);
};

/** Some servers report a failure with status 200, and others label a stream as JSON. */
function whole(text: string, init: ResponseInit): Response {
  const body = parseOutput(text);
  const error = isObject(body) && (body.object === 'error' ? body : body.error);
  if (!error) return new Response(`${text}\n\n`, init);
  const code = isObject(error) ? Number(error.code) : NaN;
  return new Response(text, { ...init, status: code >= 400 && code < 600 ? code : 400 });
}

/** Only 307 and 308 keep a POST. undici's own redirects would hand `x-api-key` and its like to any other host. */
async function send(url: URL, request: Outgoing, redirects = 0) {
  const options = { ...request, dispatcher: httpDispatcher(), headersTimeout: 0, bodyTimeout: 0 };
  const answer = await lazy('undici')
    .request(url, options)
    .catch((cause: unknown) => {
      // The packages know a failed connection by this form.
      throw request.signal?.aborted ? cause : new TypeError('fetch failed', { cause });
    });
  const {
    statusCode,
    headers: { location },
  } = answer;
  if (statusCode < 300 || statusCode >= 400 || typeof location !== 'string') return answer;

  await answer.body.dump();
  const next = new URL(location, url);
  if (statusCode < 307 || redirects === MOST_REDIRECTS)
    throw new ModelError(
      `its server redirects to ${next.origin}${next.pathname} (HTTP ${statusCode}). Correct baseURL.`,
    );
  const isUpgrade = next.hostname === url.hostname && url.protocol === 'http:' && next.protocol === 'https:';
  const isSameServer = next.origin === url.origin || isUpgrade;
  const headers = isSameServer
    ? request.headers
    : pickBy(request.headers, (_value, name) => HARMLESS_HEADERS.test(name));
  return send(next, { ...request, headers: headers as Outgoing['headers'] }, redirects + 1);
}
