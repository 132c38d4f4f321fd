/** What one person's streams keep in memory for their readers. A thing that several of them keep counts once. */
export class Backlog {
  private bytes = 0;
  private readonly things = new Map<object, { bytes: number; streams: number }>();
  /** Of streams that keep something. The one whose reader has taken nothing for longest comes first. */
  private readonly byStream = new Map<AbortController, Set<object>>();

  constructor(
    private readonly limitBytes: number,
    private readonly onDrop: () => void,
  ) {}

  /** Counts a thing until it is released. Over the limit, it drops the streams that have been stalled longest. */
  hold(stream: AbortController, thing: object, bytes: number): void {
    const held = this.byStream.get(stream) ?? new Set<object>();
    if (held.has(thing)) return;
    this.byStream.set(stream, held.add(thing));
    const counted = this.things.get(thing);
    if (counted) {
      counted.streams++;
      return;
    }
    this.things.set(thing, { bytes, streams: 1 });
    this.bytes += bytes;
    if (this.bytes > this.limitBytes) this.makeRoom();
  }

  /** Safe to repeat. */
  release(stream: AbortController, thing: object): void {
    const held = this.byStream.get(stream);
    const counted = this.things.get(thing);
    if (!counted || !held?.has(thing)) return;
    held.delete(thing);
    this.byStream.delete(stream);
    if (held.size > 0) this.byStream.set(stream, held);
    counted.streams--;
    if (counted.streams > 0) return;
    this.things.delete(thing);
    this.bytes -= counted.bytes;
  }

  releaseAll(stream: AbortController): void {
    for (const thing of this.byStream.get(stream) ?? []) this.release(stream, thing);
  }

  private makeRoom(): void {
    for (const stream of [...this.byStream.keys()]) {
      // The last one stays, or no resume would get past an event that is larger than the limit.
      if (this.bytes <= this.limitBytes || this.byStream.size === 1) return;
      this.releaseAll(stream);
      stream.abort();
      this.onDrop();
    }
  }
}
