import type { Model, ModelAnswer, ModelRequest } from './model';
import { ModelError } from './model-error';

/** One try at a model call. It is given up once nothing has arrived for `idleMs`, even if the model ignores its signal. */
export function completeUnlessStalled(
  model: Model,
  request: ModelRequest,
  idleMs?: number,
): Promise<ModelAnswer> {
  if (idleMs === undefined || model.isUnstreamed) return model.complete(request);
  const stalled = new AbortController();
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      reject(new ModelError(`its stream stalled: nothing came for modelIdleMs (${idleMs} ms).`, 'passing'));
      stalled.abort();
    }, idleMs);
    const watched: ModelRequest = {
      ...request,
      signal: AbortSignal.any([request.signal, stalled.signal]),
      onDelta: (kind, text) => (stalled.signal.aborted ? undefined : request.onDelta(kind, text)),
      onProgress: () => void timer.refresh(),
    };
    model
      .complete(watched)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}
