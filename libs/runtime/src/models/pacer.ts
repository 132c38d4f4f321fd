/** Each piece that is handed on wakes the engine, NATS and a gateway, which costs more than the few bytes in it. */
export const TICK_MS = 50;
/** Enough for the events with which any provider opens an answer, and its first text. */
export const FIRST_AT_ONCE = 6;
/** A piece after a silence this long begins something new, such as the text after a model's thinking. */
export const SILENCE_MS = 200;

/** Hands on the pieces of one stream in batches. What a reader has been waiting for goes at once. */
export class Pacer<Piece> {
  private held: Piece[] = [];
  private sinceSilence = 0;
  private lastPieceAt = 0;
  private tick?: NodeJS.Timeout;
  private onHandedOn?: () => void;

  constructor(private readonly handOn: (pieces: Piece[]) => void) {}

  add(piece: Piece): void {
    const now = Date.now();
    if (now - this.lastPieceAt >= SILENCE_MS) this.sinceSilence = 0;
    this.lastPieceAt = now;
    this.sinceSilence++;
    this.held.push(piece);
    if (this.sinceSilence <= FIRST_AT_ONCE) return this.flush();
    // The ticks are the wall clock's, so all streams of all engines share them.
    this.tick ??= setTimeout(() => this.flush(), TICK_MS - (now % TICK_MS));
  }

  /** Resolves once nothing is held. Streams that end on one tick share the wake-ups of the work that follows, too. */
  handedOn(): Promise<void> {
    return new Promise((resolve) => {
      this.onHandedOn = resolve;
      if (this.held.length === 0) resolve();
    });
  }

  flush(): void {
    const pieces = this.held;
    this.discard();
    if (pieces.length > 0) this.handOn(pieces);
    this.onHandedOn?.();
  }

  discard(): void {
    clearTimeout(this.tick);
    this.tick = undefined;
    this.held = [];
  }
}
