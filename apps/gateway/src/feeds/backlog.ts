/** Safe to repeat. */
export type Release = () => void;

/** What one person's streams keep in memory for their readers. A thing that several of them keep counts once. */
export class Backlog {
  private bytes = 0;
  /** How many holds each thing has. */
  private readonly holdsOf = new Map<object, number>();
  /** Of streams that keep something. The one whose reader has taken nothing for longest comes first. */
  private readonly byStream = new Map<AbortController, Set<Release>>();

  constructor(
    private readonly limitBytes: number,
    private readonly onDrop: () => void,
  ) {}

  /** Counts a thing until it is released. Over the limit, it drops the streams that have been stalled longest. */
  hold(stream: AbortController, thing: object, bytes: number): Release {
    const releases = this.byStream.get(stream) ?? new Set<Release>();
    const release = () => {
      if (!releases.delete(release)) return;
      this.count(thing, bytes, -1);
      this.byStream.delete(stream);
      if (releases.size > 0) this.byStream.set(stream, releases);
    };
    this.byStream.set(stream, releases.add(release));
    this.count(thing, bytes, 1);
    if (this.bytes > this.limitBytes) this.makeRoom();
    return release;
  }

  releaseAll(stream: AbortController): void {
    for (const release of this.byStream.get(stream) ?? []) release();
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

  private count(thing: object, bytes: number, change: 1 | -1): void {
    const before = this.holdsOf.get(thing) ?? 0;
    const after = before + change;
    if (before === 0 || after === 0) this.bytes += change * bytes;
    if (after === 0) this.holdsOf.delete(thing);
    else this.holdsOf.set(thing, after);
  }
}
