export interface StateEntry<Value> {
  value: Value;
  revision: number;
}

export interface StateChange<Value> {
  key: string;
  /** Undefined once the key is deleted. */
  value: Value | undefined;
}

/**
 * JSON values that are not events. Keys are tokens with dots between them, and never free text.
 * In a pattern, `*` stands for one token. In an outage each method throws LogUnavailableError.
 */
export interface StateStore {
  get<Value>(key: string): Promise<StateEntry<Value> | undefined>;
  put(key: string, value: unknown): Promise<void>;
  /** Stores the value unless the key has one, and returns the value that it has now. */
  putIfAbsent<Value>(key: string, value: Value): Promise<Value>;
  /** False if the key has changed since `revision`. A key that never had a value has revision 0. */
  update(key: string, value: unknown, revision: number): Promise<boolean>;
  delete(key: string): Promise<void>;
  /**
   * Stores what a user wrote under a new key, and returns the key. A value that is replaced or deleted stays on disk,
   * but a text never changes, so its conversation's erasure can overwrite it.
   */
  putText(conversationId: string, value: unknown): Promise<string>;
  values<Value>(pattern: string): Promise<Value[]>;
  /** Yields the value of each key that matches, and then each change, until aborted. */
  follow<Value>(pattern: string, signal: AbortSignal): AsyncIterable<StateChange<Value>>;
}

export const textKey = (conversationId: string, id: string) => `texts.${conversationId}.${id}`;
