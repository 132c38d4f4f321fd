import { EventEmitter, on } from 'node:events';
import { textKey } from '../state-store';
import type { StateChange, StateEntry, StateStore } from '../state-store';
import { request } from './link';
import type { LinkEnd } from './link';

/** As JSON, so that values come back as NATS would give them. A deleted key has none, and keeps its revision. */
interface StoredValue {
  key: string;
  json?: string;
  revision: number;
}

/** The values that a server in memory holds. It emits `change` with each new one. */
export class StoredValues extends EventEmitter<{ change: [StoredValue] }> {
  readonly byKey = new Map<string, StoredValue>();
  private lastRevision = 0;

  constructor() {
    super();
    this.setMaxListeners(0);
  }

  set(key: string, json: string | undefined): void {
    this.lastRevision++;
    const stored = { key, json, revision: this.lastRevision };
    this.byKey.set(key, stored);
    this.emit('change', stored);
  }

  matching(pattern: string): StoredValue[] {
    return [...this.byKey.values()].filter(({ key }) => matches(pattern, key));
  }
}

function matches(pattern: string, key: string): boolean {
  const [wanted, tokens] = [pattern.split('.'), key.split('.')];
  return (
    tokens.length === wanted.length && wanted.every((token, at) => token === '*' || token === tokens[at])
  );
}

const valueIn = <Value>({ json }: StoredValue) =>
  json === undefined ? undefined : (JSON.parse(json) as Value);

export class MemoryState implements StateStore {
  constructor(
    private readonly stored: StoredValues,
    private readonly connection: LinkEnd,
  ) {}

  async get<Value>(key: string): Promise<StateEntry<Value> | undefined> {
    const found = await request(this.connection, () => this.stored.byKey.get(key));
    if (found?.json === undefined) return undefined;
    return { value: JSON.parse(found.json) as Value, revision: found.revision };
  }

  put(key: string, value: unknown): Promise<void> {
    const json = JSON.stringify(value);
    return request(this.connection, () => this.stored.set(key, json));
  }

  putIfAbsent<Value>(key: string, value: Value): Promise<Value> {
    const json = JSON.stringify(value);
    return request(this.connection, () => {
      const earlier = this.stored.byKey.get(key)?.json;
      if (earlier === undefined) this.stored.set(key, json);
      return JSON.parse(earlier ?? json) as Value;
    });
  }

  update(key: string, value: unknown, revision: number): Promise<boolean> {
    const json = JSON.stringify(value);
    return request(this.connection, () => {
      const isCurrent = (this.stored.byKey.get(key)?.revision ?? 0) === revision;
      if (isCurrent) this.stored.set(key, json);
      return isCurrent;
    });
  }

  delete(key: string): Promise<void> {
    return request(this.connection, () => this.stored.set(key, undefined));
  }

  async putText(conversationId: string, value: unknown): Promise<string> {
    const key = textKey(conversationId, this.connection.ids.uuid());
    await this.put(key, value);
    return key;
  }

  async values<Value>(pattern: string): Promise<Value[]> {
    const found = await request(this.connection, () => this.stored.matching(pattern));
    return found.map(valueIn<Value>).filter((value) => value !== undefined);
  }

  /** Changes do not travel over the link, since a real follower loses none: it starts anew after an outage. */
  async *follow<Value>(pattern: string, signal: AbortSignal): AsyncGenerator<StateChange<Value>> {
    try {
      const changes = on(this.stored, 'change', { signal }) as AsyncIterable<[StoredValue]>;
      for (const stored of this.stored.matching(pattern))
        yield { key: stored.key, value: valueIn<Value>(stored) };
      for await (const [stored] of changes)
        if (matches(pattern, stored.key)) yield { key: stored.key, value: valueIn<Value>(stored) };
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }
}
