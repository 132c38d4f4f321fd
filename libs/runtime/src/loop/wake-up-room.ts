import type { Clock, Cursor, WakeUp } from '@threadlog/log';

/** Each is in memory while its wake-ups are looked into. */
const MOST_CONVERSATIONS = 128;
/** About as many as an engine gets through before the log sends them again. */
const LONGEST_LINE = 1000;
/** Any more come back at a rate that leaves time for new messages. NATS goes through all that are pending for each batch. */
const OVERFLOW = { batch: 250, everyMs: 1000 };

/** Bounds the wake-ups that an engine has in hand, however many come due together. */
export class WakeUpRoom {
  /** By conversation, how many of its wake-ups are inside. */
  private readonly inside = new Map<string, number>();
  private readonly line = new Map<Cursor, () => void>();
  /** The last batch of those that were sent back. */
  private overflow = { returnsAt: -Infinity, size: 0 };

  constructor(private readonly clock: Clock) {}

  /** Runs `work` once there is room, or sends the wake-up back to the log. */
  async lookInto(wakeUp: WakeUp, work: () => Promise<void>): Promise<void> {
    const { conversationId, cursor } = wakeUp;
    if (this.inside.has(conversationId) || this.inside.size < MOST_CONVERSATIONS)
      this.count(conversationId, 1);
    else if (this.line.size >= LONGEST_LINE) return this.sendBack(wakeUp);
    else {
      await new Promise<void>((enter) =>
        this.line.set(cursor, () => {
          this.count(conversationId, 1);
          enter();
        }),
      );
    }
    try {
      await work();
    } finally {
      this.count(conversationId, -1);
      this.letNextIn();
    }
  }

  private count(conversationId: string, change: 1 | -1): void {
    const count = (this.inside.get(conversationId) ?? 0) + change;
    if (count > 0) this.inside.set(conversationId, count);
    else this.inside.delete(conversationId);
  }

  private letNextIn(): void {
    for (const [cursor, enter] of this.line) {
      if (this.inside.size >= MOST_CONVERSATIONS) return;
      this.line.delete(cursor);
      enter();
    }
  }

  private sendBack(wakeUp: WakeUp): void {
    const now = this.clock.elapsed();
    const { returnsAt, size } = this.overflow;
    const hasRoom = returnsAt > now && size < OVERFLOW.batch;
    this.overflow = hasRoom
      ? { returnsAt, size: size + 1 }
      : { returnsAt: Math.max(returnsAt, now) + OVERFLOW.everyMs, size: 1 };
    wakeUp.comeBackIn(this.overflow.returnsAt - now);
  }
}
