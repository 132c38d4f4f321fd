import { pipeline } from 'node:stream';
import type { Readable, Transform } from 'node:stream';
import { constants, createBrotliDecompress, createUnzip } from 'node:zlib';
import type { Dispatcher } from 'undici';
import { ModelError } from './model-error';
import { Pacer } from './pacer';

/** An event parser drops a last event that no blank line follows, and it may be the end of the answer. */
const END_OF_EVENT = Buffer.from('\n\n');
/** More than this waits for no tick, and is not read before the reader has taken it. */
const MOST_HELD_BYTES = 64 * 1024;
const WITHOUT_BODY = [204, 205, 304];
const HIGHEST_STATUS = 599;

// A body that was cut short gives what it has, so that it counts as a dropped stream like any other.
const unzip = () => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
const DECODERS = new Map<string, () => Transform>([
  ['gzip', unzip],
  ['x-gzip', unzip],
  ['deflate', unzip],
  ['br', () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })],
]);
const MOST_ENCODINGS = 5;

/** A model's answer as the provider packages take it. Its body comes in paced batches, and ends with a blank line. */
export function toResponse({
  statusCode,
  statusText,
  headers: given,
  body,
}: Dispatcher.ResponseData): Response {
  // A body that is given up reports that as an error, which must not go unheard.
  body.on('error', () => {});
  try {
    const headers = new Headers(
      Object.entries(given).map(([name, value = '']): [string, string] => [name, [value].flat().join(', ')]),
    );
    const bytes = decoded(body, headers.get('content-encoding') ?? '');
    const stream = WITHOUT_BODY.includes(statusCode) ? void bytes.resume() : paced(bytes);
    return new Response(stream, { status: Math.min(statusCode, HIGHEST_STATUS), statusText, headers });
  } catch (error) {
    body.destroy();
    throw error;
  }
}

/** No encoding is asked for, but some proxies compress all the same. */
function decoded(body: Readable, contentEncoding: string): Readable {
  const encodings = contentEncoding.toLowerCase().split(',');
  if (encodings.length > MOST_ENCODINGS)
    throw new ModelError(`its answer has more than ${MOST_ENCODINGS} content encodings.`);
  return encodings.reduceRight((bytes, encoding) => {
    const decoder = DECODERS.get(encoding.trim());
    return decoder ? pipeline(bytes, decoder(), () => {}) : bytes;
  }, body);
}

function paced(body: Readable): ReadableStream<Uint8Array> {
  let stream: ReadableStreamDefaultController<Uint8Array>;
  let isCancelled = false;
  let heldBytes = 0;
  const pacer = new Pacer<Buffer>((pieces) => {
    heldBytes = 0;
    stream.enqueue(Buffer.concat(pieces));
    if ((stream.desiredSize ?? 0) <= 0) body.pause();
  });
  const take = (bytes: Buffer) => {
    heldBytes += bytes.length;
    pacer.add(bytes);
    if (heldBytes >= MOST_HELD_BYTES) pacer.flush();
  };
  const close = () => {
    if (isCancelled) return;
    stream.enqueue(END_OF_EVENT);
    stream.close();
  };
  const fail = (error: Error) => {
    pacer.flush();
    // A failed stream drops what is unread, and the last bytes may say why the server hung up.
    setImmediate(() => stream.error(error));
  };
  return new ReadableStream<Uint8Array>(
    {
      start(controller) {
        stream = controller;
        body.on('data', take);
        body.once('end', () => void pacer.handedOn().then(close));
        body.once('error', fail);
      },
      pull: () => void body.resume(),
      cancel() {
        isCancelled = true;
        pacer.discard();
        body.off('data', take).destroy();
      },
    },
    { highWaterMark: MOST_HELD_BYTES, size: (bytes) => bytes.length },
  );
}
