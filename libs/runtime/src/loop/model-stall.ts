import type { Clock } from '@threadlog/log';
import type { Model, ModelAnswer, ModelRequest } from '../models/model';
import { StallError } from '../models/model-error';
import { controllerWithin } from './deadline';

/** One try at a model call. It is given up once nothing has arrived for `idleMs`, even if the model ignores its signal. */
export function completeUnlessStalled(
  model: Model,
  request: ModelRequest,
  { clock, idleMs }: { clock: Clock; idleMs?: number },
): Promise<ModelAnswer> {
  if (idleMs === undefined || model.isUnstreamed) return model.complete(request);
  const thisTry = controllerWithin(request.signal);
  return new Promise((resolve, reject) => {
    const giveUp = () => {
      reject(new StallError(`its stream stalled: nothing came for modelIdleMs (${idleMs} ms).`));
      thisTry.abort();
    };
    let cancelTimer = clock.after(idleMs, giveUp);
    const watched: ModelRequest = {
      ...request,
      signal: thisTry.signal,
      onDelta: (kind, text) => (thisTry.signal.aborted ? undefined : request.onDelta(kind, text)),
      onProgress: (written) => {
        if (thisTry.signal.aborted) return;
        request.onProgress?.(written);
        cancelTimer();
        cancelTimer = clock.after(idleMs, giveUp);
      },
    };
    model
      .complete(watched)
      .then(resolve, reject)
      .finally(() => cancelTimer());
  });
}
