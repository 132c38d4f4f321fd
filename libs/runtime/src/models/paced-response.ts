import type { Dispatcher } from 'undici';
import { Pacer } from './pacer';

/** A fast sender waits for no tick, so that the reader's back-pressure still reaches it. */
const MOST_HELD_BYTES = 64 * 1024;

/** Passes a response's bytes to `handler` in batches. It works below `fetch`, whose streams cost much for each piece. */
export function withPacedBody(handler: Dispatcher.DispatchHandler): Dispatcher.DispatchHandler {
  let controller: Dispatcher.DispatchController;
  let heldBytes = 0;
  const pacer = new Pacer<Buffer>((pieces) => {
    heldBytes = 0;
    handler.onResponseData?.(controller, Buffer.concat(pieces));
  });
  return {
    onRequestStart(given, context: unknown) {
      controller = given;
      handler.onRequestStart?.(given, context);
    },
    onResponseStart: (...start) => handler.onResponseStart?.(...start),
    onResponseData(_controller, bytes) {
      heldBytes += bytes.length;
      pacer.add(bytes);
      if (heldBytes >= MOST_HELD_BYTES) pacer.flush();
    },
    onResponseEnd: (...end) => pacer.end(() => handler.onResponseEnd?.(...end)),
    onResponseError(...failure) {
      pacer.flush();
      // A failed stream drops what is unread, and the last bytes may say why the server hung up.
      setImmediate(() => handler.onResponseError?.(...failure));
    },
  };
}
