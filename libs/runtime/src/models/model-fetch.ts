import { pickBy } from 'es-toolkit/object';
import { isObject, parseOutput } from '@threadlog/turn';
import { withQuery } from './base-url';
import type { Post, Posted } from './http-client';
import { ModelError } from './model-error';
import { toResponse } from './model-response';

const MOST_REDIRECTS = 5;
const HARMLESS_HEADERS = /^(content-type|accept(-encoding)?|user-agent|anthropic-(version|beta))$/i;

/** The `fetch` that provider packages are given: `post`, with our rules for redirects and for odd successes. */
export function modelFetch(post: Post, query: string): typeof fetch {
  return async (url, { headers, body, signal } = {}) => {
    // A proxy that compresses may hold pieces of a stream back, and each piece would wake another thread to decode it.
    const sent = { 'accept-encoding': 'identity', ...Object.fromEntries(new Headers(headers)) };
    // The packages send every request as JSON text.
    const request = { headers: sent, body: body as string, signal };
    const answer = await followingRedirects(post, withQuery(new URL(url), query), request);
    const type = answer.headers.get('content-type') ?? '';
    if (answer.status !== 200 || !/^(application\/json|text\/html)/i.test(type)) return answer;
    // Some servers report a failure with status 200, and others label a stream as JSON or HTML.
    const text = await answer.text();
    // It would pass for a stream that broke off, and be waited for.
    if (/^\s*</.test(text))
      throw new ModelError('its server sent a web page in place of an answer. Check baseURL.', 'exhausted');
    return new Response(text, { status: statusOfFailureIn(text), headers: answer.headers });
  };
}

function statusOfFailureIn(text: string): number | undefined {
  const body = parseOutput(text);
  if (!isObject(body)) return undefined;
  const error = body.object === 'error' ? body : body.error;
  if (!error) return undefined;
  const code = isObject(error) ? Number(error.code) : NaN;
  return code >= 400 && code < 600 ? code : 400;
}

/** Only 307 and 308 keep a POST. The redirects of `fetch` would hand `x-api-key` and its like to any other host. */
async function followingRedirects(post: Post, url: URL, request: Posted, redirects = 0): Promise<Response> {
  const answer = toResponse(await post(url, request));
  const { status } = answer;
  const location = answer.headers.get('location');
  if (status < 300 || status >= 400 || location === null) return answer;
  await answer.body?.cancel();
  const next = new URL(location, url);
  if (status < 307 || redirects === MOST_REDIRECTS)
    throw new ModelError(
      `its server redirects to ${next.origin}${next.pathname} (HTTP ${status}). Correct baseURL.`,
    );
  const isUpgrade = next.hostname === url.hostname && url.protocol === 'http:' && next.protocol === 'https:';
  const isSameServer = next.origin === url.origin || isUpgrade;
  const headers = pickBy(request.headers, (_value, name) => isSameServer || HARMLESS_HEADERS.test(name));
  return followingRedirects(post, next, { ...request, headers }, redirects + 1);
}
