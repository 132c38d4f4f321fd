/** Each piece that is handed on wakes the engine, NATS and a gateway, which costs more than the few bytes in it. */
const TICK_MS = 50;
/** Enough for the events with which any provider opens an answer, and its first text. */
const FIRST_AT_ONCE = 6;
/** A piece after a silence this long begins something new, such as the text after a model's thinking. */
const SILENCE_MS = 200;

/** Hands on the pieces of one stream in batches. Whatever a reader has been waiting for goes at once. */
export class Pacer<Piece> {
  private held: Piece[] = [];
  private count = 0;
  private lastPieceAt = 0;
  private timer?: NodeJS.Timeout;
  private onEnded?: () => void;

  constructor(private readonly handOn: (pieces: Piece[]) => void) {}

  add(piece: Piece): void {
    const now = Date.now();
    if (now - this.lastPieceAt >= SILENCE_MS) this.count = 0;
    this.lastPieceAt = now;
    this.count++;
    this.held.push(piece);
    if (this.count <= FIRST_AT_ONCE) return this.flush();
    // The ticks are the wall clock's, so all streams of all engines share them.
    this.timer ??= setTimeout(() => this.flush(), TICK_MS - (now % TICK_MS));
  }

  /** Calls back once all is handed on. The work that follows the ends of streams then shares its wake-ups too. */
  end(onEnded: () => void): void {
    if (this.timer) this.onEnded = onEnded;
    else onEnded();
  }

  flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const pieces = this.held;
    this.held = [];
    if (pieces.length > 0) this.handOn(pieces);
    this.onEnded?.();
  }
}
