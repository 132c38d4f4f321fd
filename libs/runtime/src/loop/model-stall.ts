import { once } from 'es-toolkit/function';
import type { Clock } from '@threadlog/log';
import { bytesOfRequest } from '../models/estimate';
import type { Model, ModelAnswer, ModelRequest, StreamPhase } from '../models/model';
import { StallError } from '../models/model-error';
import { controllerWithin } from './deadline';

const USUAL_IDLE_MS = 90_000;
/** Ollama gives a model this long to load. */
const WITHHOLDING_MS = 300_000;
/** A local server without a GPU reads about 50 tokens a second. */
const READING_MS_PER_BYTE = 5;

/**
 * One try at a model call. It is given up once nothing has arrived for `idleMs`, even if the model ignores its signal.
 * Without `idleMs`, the limit depends on what the model is doing.
 */
export function completeUnlessStalled(
  model: Model,
  request: ModelRequest,
  { clock, idleMs }: { clock: Clock; idleMs?: number },
): Promise<ModelAnswer> {
  const hasNoPhases = idleMs === undefined && model.isScripted;
  if (model.isUnstreamed || hasNoPhases) return model.complete(request);
  const thisTry = controllerWithin(request.signal);
  const readingMs = once(() => bytesOfRequest(request) * READING_MS_PER_BYTE);
  const shortestMs = idleMs ?? USUAL_IDLE_MS;
  let phase: StreamPhase = 'working';
  let heardAt = clock.elapsed();

  return new Promise((resolve, reject) => {
    // The timer is not moved for each part. It rings at the shortest limit, and is set again for what is left.
    const check = () => {
      if (thisTry.signal.aborted) return;
      const limitMs = idleMs ?? silenceAllowedMs(phase, readingMs);
      const leftMs = heardAt + limitMs - clock.elapsed();
      if (leftMs > 0) {
        cancelTimer = clock.after(Math.min(leftMs, shortestMs), check);
        return;
      }
      reject(new StallError(`its stream stalled: nothing came for modelIdleMs (${limitMs} ms).`));
      thisTry.abort();
    };
    let cancelTimer = clock.after(shortestMs, check);
    const watched: ModelRequest = {
      ...request,
      signal: thisTry.signal,
      onDelta: (kind, text) => (thisTry.signal.aborted ? undefined : request.onDelta(kind, text)),
      onProgress: (written) => {
        if (thisTry.signal.aborted) return;
        request.onProgress?.(written);
        if (idleMs !== undefined) heardAt = clock.elapsed();
      },
      onPhase: (next) => {
        phase = next;
        if (idleMs === undefined) heardAt = clock.elapsed();
      },
    };
    model
      .complete(watched)
      .then(resolve, reject)
      .finally(() => cancelTimer());
  });
}

function silenceAllowedMs(phase: StreamPhase, readingMs: () => number): number {
  switch (phase) {
    case 'writing':
      return USUAL_IDLE_MS;
    case 'reading':
      return Math.max(USUAL_IDLE_MS, readingMs());
    case 'withholding':
      return Math.max(WITHHOLDING_MS, readingMs());
    case 'working':
      return Infinity;
  }
}
