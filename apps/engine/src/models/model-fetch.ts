import { askServer, END_OF_EVENT } from './model-http';

/** The `fetch` that provider packages are given. It costs far less than Node's own. */
export const modelFetch: typeof fetch = async (url, { method, headers, body: sent, signal } = {}) => {
  const request = { method, headers: headers as Record<string, string>, body: sent as string, signal };
  const { body, ...init } = await askServer(new URL(url), request);
  if (typeof body === 'string') return new Response(body || null, init);

  const chunks = body[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
  const stream = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const { done, value } = await chunks.next();
      controller.enqueue(done ? Buffer.from(END_OF_EVENT) : value);
      if (done) controller.close();
    },
    cancel: () => void body.destroy(),
  });
  return new Response(stream, init);
};
