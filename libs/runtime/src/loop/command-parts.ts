import { range } from 'es-toolkit/math';
import { LRUCache } from 'lru-cache';
import type { Command, CommandPart } from '@threadlog/events';

/** A sender whose parts are pushed out, or have waited too long, starts over. */
const HELD = { maxSize: 256 * 1024 * 1024, ttl: 30_000, ttlAutopurge: true };

/** Puts large commands together again. */
export class CommandParts {
  private readonly held = new LRUCache<string, Buffer>({ ...HELD, sizeCalculation: ({ length }) => length });

  /** Gives the command once all its parts have come. They come in order. */
  add({ id, index, count, base64 }: CommandPart): Command | undefined {
    this.held.set(`${id} ${index}`, Buffer.from(base64, 'base64'));
    if (index < count - 1) return undefined;
    const keys = range(count).map((place) => `${id} ${place}`);
    const parts = keys.flatMap((key) => this.held.get(key) ?? []);
    for (const key of keys) this.held.delete(key);
    return parts.length === count ? (JSON.parse(Buffer.concat(parts).toString()) as Command) : undefined;
  }
}
