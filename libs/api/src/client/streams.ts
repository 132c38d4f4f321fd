import { createParser } from 'eventsource-parser';
import type { EventSourceMessage as Frame } from 'eventsource-parser';
import type { CallProgress } from '@threadlog/events';
import { isRefusal } from './transport';

export interface StreamOptions {
  /** Ends the iteration, with no error. */
  signal?: AbortSignal;
  /** Called with true once the stream is open, with false when it is lost, and so on at each change. */
  onConnection?: (online: boolean) => void;
  /** For `live` and `flat`: called with what a running tool says of its work, in its place among their items. */
  onProgress?: (progress: CallProgress) => void;
}

/** An idle gateway sends a comment every 30 s, so a longer silence is a dead connection. */
const SILENCE_MS = 45_000;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 3000;

export async function* readFrames({ body }: Response, onSilence?: () => void): AsyncGenerator<Frame> {
  if (!body) return;
  const parsed: Frame[] = [];
  const parser = createParser({ onEvent: (frame) => parsed.push(frame) });
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (;;) {
      const silence = onSilence && setTimeout(onSilence, SILENCE_MS);
      const { done, value } = await reader.read().finally(() => clearTimeout(silence));
      if (done) return;
      parser.feed(value);
      yield* parsed.splice(0);
    }
  } finally {
    await reader.cancel().catch(() => {});
  }
}

type Open = (request: { headers: Record<string, string>; signal: AbortSignal }) => Promise<Response>;

/** Frames across reconnections, until the caller stops. It throws only a refusal that trying again cannot mend. */
export async function* resumable(open: Open, options: StreamOptions): AsyncGenerator<Frame> {
  for await (const frame of acrossConnections(open, options)) {
    if (frame.event === 'progress')
      options.onProgress?.((JSON.parse(frame.data) as { data: CallProgress }).data);
    else yield frame;
  }
}

async function* acrossConnections(
  open: Open,
  { signal, onConnection }: StreamOptions,
): AsyncGenerator<Frame> {
  let lastId: string | undefined;
  let online: boolean | undefined;
  const report = (now: boolean) => {
    if (now === online) return;
    online = now;
    onConnection?.(now);
  };
  for (let pause = FIRST_PAUSE_MS; !signal?.aborted; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    const attempt = new AbortController();
    const abort = () => attempt.abort();
    signal?.addEventListener('abort', abort);
    try {
      const headers: Record<string, string> = lastId === undefined ? {} : { 'last-event-id': lastId };
      const response = await open({ headers, signal: attempt.signal });
      // SSE's way of saying that nothing more will come.
      if (response.status === 204) return;
      // Where a stream of "from now on" began, in case it is cut before its first frame.
      lastId ??= response.headers.get('threadlog-stream-start') ?? undefined;
      report(true);
      for await (const frame of readFrames(response, abort)) {
        if (signal?.aborted) return;
        pause = FIRST_PAUSE_MS;
        lastId = frame.id ?? lastId;
        yield frame;
      }
    } catch (error) {
      if (isRefusal(error)) throw error;
    } finally {
      signal?.removeEventListener('abort', abort);
      abort();
    }
    if (signal?.aborted) return;
    report(false);
    await new Promise((resolve) => setTimeout(resolve, pause * (0.5 + Math.random())));
  }
}
