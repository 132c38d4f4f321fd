import { lazy } from '../lazy';

const END_OF_EVENT = Buffer.from('\n\n');

/**
 * The `fetch` that provider packages are given. It costs far less than Node's own, and leaves it to
 * modelTimeoutMs how long a model may think in silence, where Node's gives up after five minutes.
 */
export const modelFetch: typeof fetch = async (url, { method, headers, body, signal } = {}) => {
  const request = { method, headers: headers as Record<string, string>, body: body as string, signal };
  const answer = await lazy('undici')
    .request(url as string, { ...request, headersTimeout: 0, bodyTimeout: 0 })
    .catch((cause: unknown) => {
      // The packages know a failed connection by this form.
      throw signal?.aborted ? cause : new TypeError('fetch failed', { cause });
    });
  const init = { status: answer.statusCode, headers: answer.headers as Record<string, string> };
  if (init.status !== 200) return new Response((await answer.body.text()) || null, init);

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
