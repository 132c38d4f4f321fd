import type { Ports } from './ports';

/** One request may be at fault itself, and must not hold up everyone else's. */
const OUTAGE = { conversations: 3, withinMs: 30_000 };
const PAUSE_MS = { first: 1000, longest: 10_000 };

/** It doubles with each failure, and is spread so that engines and steps do not all return at once. */
export function pauseAfter(failures: number, ms: typeof PAUSE_MS, { ids }: Pick<Ports, 'ids'>): number {
  return Math.min(ms.first * 2 ** (failures - 1), ms.longest) * (0.5 + ids.fraction() / 2);
}

/** How one request to the model went. */
export interface Outcomes {
  began: () => void;
  answered: () => void;
  failed: (cause: string, retryAfterMs?: number) => void;
}

/** A step in line. It is called when it may ask the model. */
export type Waiter = () => void;

/**
 * What one engine knows of one model's trouble. In an outage a single request goes out after each pause. Each one
 * that succeeds lets two more go, so that a limit of rate is not met by all that wait at once.
 */
export class Backoff {
  /** Why the model last failed. */
  cause = '';
  /** How many requests may begin before the next pause is over. */
  private passes = Infinity;
  private pausedUntil = 0;
  private pausesInRow = 0;
  /** Goes up with each pause. A request from before the last one says nothing new. */
  private spell = 0;
  /** By conversation, when it failed, since the last success. */
  private readonly failures = new Map<string, number>();
  /** If answers break off, one that begins is no sign that the trouble is over. */
  private failsMidway = false;
  /** People take turns, each with their steps in order. */
  private readonly lines = new Map<string, Set<Waiter>>();
  private cancelTimer?: () => void;

  constructor(
    private readonly model: string,
    private readonly ports: Pick<Ports, 'clock' | 'ids' | 'logger'>,
  ) {}

  get isInOutage(): boolean {
    return this.passes !== Infinity;
  }

  get msUntilNextTry(): number {
    return this.passes > 0 ? 0 : Math.max(0, this.pausedUntil - this.ports.clock.elapsed());
  }

  /** Takes a pass, if there is one. A step that has not waited gets none while others do. */
  admit(): boolean {
    return !this.isInOutage || (this.lines.size === 0 && this.takePass());
  }

  /** For a pass that was not used. */
  giveBack(): void {
    this.passes++;
    this.serve();
  }

  join(person: string, waiter: Waiter): void {
    this.lines.set(person, (this.lines.get(person) ?? new Set()).add(waiter));
    this.serve();
  }

  leave(person: string, waiter: Waiter): void {
    const line = this.lines.get(person);
    line?.delete(waiter);
    if (line?.size === 0) this.lines.delete(person);
    if (this.lines.size === 0) this.cancelTimer?.();
  }

  watch(conversationId: string): Outcomes {
    const { spell } = this;
    let [hasBegun, hasCounted] = [false, false];
    const succeed = () => {
      if (!hasCounted && spell === this.spell) this.recover();
      hasCounted = true;
    };
    return {
      began: () => {
        if (!hasBegun && !this.failsMidway) succeed();
        hasBegun = true;
      },
      answered: () => {
        if (spell === this.spell) this.failsMidway = false;
        succeed();
      },
      failed: (cause, retryAfterMs) => {
        this.cause = cause;
        this.failsMidway = hasBegun;
        const isNews = spell === this.spell && (this.isInOutage || this.isOneOfMany(conversationId));
        if (isNews || retryAfterMs) this.pause(isNews || !this.isInOutage, retryAfterMs);
      },
    };
  }

  private isOneOfMany(conversationId: string): boolean {
    const now = this.ports.clock.elapsed();
    this.failures.set(conversationId, now);
    for (const [id, time] of this.failures) if (now - time > OUTAGE.withinMs) this.failures.delete(id);
    return this.failures.size >= OUTAGE.conversations;
  }

  private pause(isLonger: boolean, leastMs = 0): void {
    if (!this.isInOutage)
      this.ports.logger.warn({}, `The model "${this.model}" is in trouble, so its calls are held back.`);
    if (isLonger) this.pausesInRow++;
    this.spell++;
    this.passes = 0;
    this.holdFor(leastMs);
    this.serve();
  }

  private holdFor(leastMs = 0): void {
    const ms = Math.max(pauseAfter(Math.max(1, this.pausesInRow), PAUSE_MS, this.ports), leastMs);
    this.pausedUntil = Math.max(this.pausedUntil, this.ports.clock.elapsed() + ms);
  }

  private recover(): void {
    this.failures.clear();
    if (!this.isInOutage) return;
    [this.pausesInRow, this.pausedUntil] = [0, 0];
    this.holdFor();
    this.passes = this.lines.size === 0 ? Infinity : this.passes + 2;
    this.serve();
  }

  private takePass(): boolean {
    if (this.msUntilNextTry > 0) return false;
    if (this.passes > 0) this.passes--;
    else this.holdFor();
    return true;
  }

  private serve(): void {
    this.cancelTimer?.();
    for (const [person, line] of this.lines) {
      const [first] = line;
      if (!first || !this.takePass()) break;
      line.delete(first);
      // To the end, where this loop comes to it again.
      this.lines.delete(person);
      if (line.size > 0) this.lines.set(person, line);
      first();
    }
    this.cancelTimer?.();
    if (this.lines.size > 0)
      this.cancelTimer = this.ports.clock.after(this.msUntilNextTry, () => this.serve());
  }
}
