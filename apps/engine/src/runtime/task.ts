import type { Action } from '../core/state';

/** One step or call that this engine has under way. */
export interface Task {
  kind: 'step' | 'action';
  /** The run that it belongs to. */
  executionId: string;
  controller: AbortController;
  /** The text that a step has streamed so far. */
  partialText?: string;
  /** Set while an idempotent tool runs. It may finish even if the thread is taken over, since its result counts. */
  idempotentCall?: Action;
}
