import { isObject, parseOutput } from '@threadlog/turn';
import type { Fetch } from './http-client';
import { ModelError } from './model-error';

/** An event parser drops a last event that no blank line follows, and it may be the end of the answer. */
const END_OF_EVENT = '\n\n';
const MOST_REDIRECTS = 5;
const HARMLESS_HEADERS = /^(content-type|accept|user-agent|anthropic-(version|beta))$/i;

/** The `fetch` that provider packages are given: `fetchOnce`, with our rules for redirects and for odd successes. */
export function modelFetch(fetchOnce: Fetch): typeof fetch {
  return async (url, request = {}) => {
    const answer = await followingRedirects(fetchOnce, new URL(url), request);
    if (answer.status !== 200) return answer;
    const headers = [...answer.headers];
    const isJson = /^application\/json/i.test(answer.headers.get('content-type') ?? '');
    if (!isJson) return new Response(answer.body?.pipeThrough(withEndOfEvent()), { headers });
    // Some servers report a failure with status 200, and others label a stream as JSON.
    const text = await answer.text();
    const status = statusOfFailureIn(text);
    return new Response(status ? text : text + END_OF_EVENT, { status, headers });
  };
}

const withEndOfEvent = () =>
  new TransformStream<Uint8Array, Uint8Array>({
    flush: (stream) => stream.enqueue(Buffer.from(END_OF_EVENT)),
  });

function statusOfFailureIn(text: string): number | undefined {
  const body = parseOutput(text);
  if (!isObject(body)) return undefined;
  const error = body.object === 'error' ? body : body.error;
  if (!error) return undefined;
  const code = isObject(error) ? Number(error.code) : NaN;
  return code >= 400 && code < 600 ? code : 400;
}

/** Only 307 and 308 keep a POST. The redirects of `fetch` would hand `x-api-key` and its like to any other host. */
async function followingRedirects(
  fetchOnce: Fetch,
  url: URL,
  request: RequestInit,
  redirects = 0,
): Promise<Response> {
  const answer = await fetchOnce(url, request);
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
  const headers = [...new Headers(request.headers)].filter(
    ([name]) => isSameServer || HARMLESS_HEADERS.test(name),
  );
  return followingRedirects(fetchOnce, next, { ...request, headers }, redirects + 1);
}
