import type { Clock } from '../clock';
import type { Cursor } from '../cursor';
import type { Ids } from '../ids';
import { WAKE_UP_ANSWER_MS, WAKE_UP_GATHER_MS } from '../log';
import type { WakeUp } from '../log';
import type { Link } from './link';

interface Taker {
  engineId: string;
  link: Link;
  handle: (wakeUp: WakeUp) => void;
}

interface Pending {
  conversationId: string;
  cursor: Cursor;
  writer?: string;
  deliveries: number;
  cancelDelivery?: () => void;
}

/** Delivers each wake-up again and again, until an engine says that it is done. With no taker it sets no timer. */
export class WakeUpQueue {
  private readonly pending = new Set<Pending>();
  private readonly takers = new Set<Taker>();

  constructor(
    private readonly clock: Clock,
    private readonly ids: Ids,
  ) {}

  get size(): number {
    return this.pending.size;
  }

  add(conversationId: string, cursor: Cursor, writer?: string): void {
    const wakeUp = { conversationId, cursor, writer, deliveries: 0 };
    this.pending.add(wakeUp);
    this.deliverIn(WAKE_UP_GATHER_MS, wakeUp);
  }

  /** Returns the function with which the taker leaves. */
  join(taker: Taker): () => void {
    this.takers.add(taker);
    if (this.takers.size === 1) this.restartTimers();
    return () => {
      this.takers.delete(taker);
      if (this.takers.size === 0) this.restartTimers();
    };
  }

  private restartTimers(): void {
    for (const wakeUp of this.pending) this.deliverIn(WAKE_UP_GATHER_MS, wakeUp);
  }

  private deliverIn(ms: number, wakeUp: Pending): void {
    wakeUp.cancelDelivery?.();
    if (this.takers.size > 0 && this.pending.has(wakeUp))
      wakeUp.cancelDelivery = this.clock.after(Math.max(1, ms), () => this.deliver(wakeUp));
  }

  private deliver(wakeUp: Pending): void {
    const { conversationId, cursor, writer } = wakeUp;
    const present = [...this.takers].filter(({ link }) => link.isUp);
    const isFirstDelivery = wakeUp.deliveries === 0;
    const ownWriter = isFirstDelivery ? present.find(({ engineId }) => engineId === writer) : undefined;
    const taker = ownWriter ?? present[Math.floor(this.ids.fraction() * present.length)];
    if (!taker) return this.deliverIn(WAKE_UP_GATHER_MS, wakeUp);
    wakeUp.deliveries++;
    this.deliverIn(WAKE_UP_ANSWER_MS, wakeUp);
    const { link, handle } = taker;
    const done = () =>
      link.toServer(() => {
        wakeUp.cancelDelivery?.();
        this.pending.delete(wakeUp);
      });
    const comeBackIn = (ms: number) => link.toServer(() => this.deliverIn(ms, wakeUp));
    link.toClient(() => handle({ conversationId, cursor, isFirstDelivery, done, comeBackIn }), 'wake-up');
  }
}
