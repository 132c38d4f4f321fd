import { randomUUID } from 'node:crypto';
import type { ConversationLog } from '../conversation-log';
import type { StateEntry } from '../state';

type KeyValues = ConversationLog['state'];

/** Values are kept as JSON, so that they come back as NATS would give them. */
export class MemoryState implements KeyValues {
  private readonly entries = new Map<string, { json: string; revision: number }>();
  private lastRevision = 0;

  get<Value>(key: string): Promise<StateEntry<Value> | undefined> {
    const entry = this.entries.get(key);
    return Promise.resolve(entry && { value: JSON.parse(entry.json) as Value, revision: entry.revision });
  }

  update(key: string, value: unknown, revision: number): Promise<boolean> {
    const isCurrent = (this.entries.get(key)?.revision ?? 0) === revision;
    if (isCurrent) this.entries.set(key, { json: JSON.stringify(value), revision: ++this.lastRevision });
    return Promise.resolve(isCurrent);
  }

  async putIfAbsent<Value>(key: string, value: Value): Promise<Value> {
    await this.update(key, value, 0);
    return (await this.get<Value>(key))?.value ?? value;
  }

  async putText(_conversationId: string, value: unknown): Promise<string> {
    const key = randomUUID();
    await this.update(key, value, 0);
    return key;
  }

  /** A `*` in `pattern` stands for one token. */
  values<Value>(pattern: string): Promise<Value[]> {
    const wanted = pattern.split('.');
    const matches = (tokens: string[]) =>
      tokens.length === wanted.length && wanted.every((token, at) => token === '*' || token === tokens[at]);
    const found = [...this.entries].filter(([key]) => matches(key.split('.')));
    return Promise.resolve(found.map(([, { json }]) => JSON.parse(json) as Value));
  }

  delete(key: string): Promise<void> {
    this.entries.delete(key);
    return Promise.resolve();
  }
}
