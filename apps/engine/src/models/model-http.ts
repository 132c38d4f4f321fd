import type { Readable } from 'node:stream';
import { pickBy } from 'es-toolkit/object';
import { isObject, parseOutput } from '@threadlog/turn';
import { httpDispatcher } from '../http-client';
import { ModelError } from './model-error';

/** An event parser drops a last event that no blank line follows, and it may be the end of the answer. */
export const END_OF_EVENT = '\n\n';
const MOST_REDIRECTS = 5;
const HARMLESS_HEADERS = /^(content-type|accept|user-agent|anthropic-(version|beta))$/i;

interface Outgoing {
  method?: string;
  headers: Record<string, string>;
  body: string;
  signal?: AbortSignal | null;
}

export interface Incoming {
  status: number;
  headers: Record<string, string>;
  /** A text if it has been read whole, as every failure is. */
  body: string | Readable;
}

/** It leaves it to modelTimeoutMs how long a model may think in silence, where `fetch` gives up after five minutes. */
export async function askServer(url: URL, request: Outgoing): Promise<Incoming> {
  const { statusCode: status, body, ...answer } = await send(url, request);
  const headers = answer.headers as Incoming['headers'];
  if (status !== 200) return { status, headers, body: await body.text() };
  const isJson = headers['content-type']?.startsWith('application/json');
  return isJson ? { headers, ...whole(await body.text()) } : { status, headers, body };
}

/** Some servers report a failure with status 200, and others label a stream as JSON. */
function whole(text: string): Omit<Incoming, 'headers'> {
  const body = parseOutput(text);
  const error = isObject(body) && (body.object === 'error' ? body : body.error);
  if (!error) return { status: 200, body: text + END_OF_EVENT };
  const code = isObject(error) ? Number(error.code) : NaN;
  return { status: code >= 400 && code < 600 ? code : 400, body: text };
}

/** Only 307 and 308 keep a POST. undici's own redirects would hand `x-api-key` and its like to any other host. */
async function send(url: URL, request: Outgoing, redirects = 0) {
  const target = { origin: url.origin, path: url.pathname + url.search, method: request.method ?? 'POST' };
  const answer = await httpDispatcher()
    .request({ ...request, ...target, headersTimeout: 0, bodyTimeout: 0 })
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
