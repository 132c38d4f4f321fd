/** One step or call that this engine has under way. */
export interface Task {
  kind: 'step' | 'action';
  controller: AbortController;
  /** The text that a step of the thread's own agent has streamed so far. */
  partialText?: string;
}
