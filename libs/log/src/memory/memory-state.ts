import { EventEmitter, on } from 'node:events';
import { StateStore } from '../state-store';
import type { StoredValue } from '../state-store';
import { request } from './link';
import type { LinkEnd } from './link';

/** The values that a server in memory holds. It emits `change` with each new one. */
export class StoredValues extends EventEmitter<{ change: [StoredValue] }> {
  readonly byKey = new Map<string, StoredValue>();

  set(key: string, json: string | undefined): void {
    const stored = { key, json, revision: this.revisionOf(key) + 1 };
    this.byKey.set(key, stored);
    this.emit('change', stored);
  }

  revisionOf(key: string): number {
    return this.byKey.get(key)?.revision ?? 0;
  }

  matching(pattern: string): StoredValue[] {
    return [...this.byKey.values()].filter(({ key }) => matches(pattern, key));
  }
}

function matches(pattern: string, key: string): boolean {
  const [wanted, tokens] = [pattern.split('.'), key.split('.')];
  const fits = (token: string, at: number) => token === '*' || token === tokens[at];
  return tokens.length === wanted.length && wanted.every(fits);
}

export class MemoryState extends StateStore {
  constructor(
    private readonly stored: StoredValues,
    private readonly connection: LinkEnd,
  ) {
    super(connection.ids);
  }

  protected read(key: string): Promise<StoredValue | undefined> {
    return request(this.connection, () => this.stored.byKey.get(key));
  }

  protected write(key: string, json: string, revision?: number): Promise<boolean> {
    return request(this.connection, () => {
      const isAllowed = revision === undefined || revision === this.stored.revisionOf(key);
      if (isAllowed) this.stored.set(key, json);
      return isAllowed;
    });
  }

  /** They do not travel over the link, since a real follower loses none: it starts anew after an outage. */
  protected async *changes(pattern: string, signal: AbortSignal): AsyncGenerator<StoredValue> {
    try {
      const later = on(this.stored, 'change', { signal }) as AsyncIterable<[StoredValue]>;
      yield* this.stored.matching(pattern);
      for await (const [stored] of later) if (matches(pattern, stored.key)) yield stored;
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  delete(key: string): Promise<void> {
    return request(this.connection, () => this.stored.set(key, undefined));
  }

  dropMarker(key: string): Promise<void> {
    const { byKey } = this.stored;
    return request(this.connection, () => {
      if (!byKey.get(key)?.json) byKey.delete(key);
    });
  }

  async usedKeys(pattern: string): Promise<string[]> {
    const found = await request(this.connection, () => this.stored.matching(pattern));
    return found.map(({ key }) => key);
  }
}
