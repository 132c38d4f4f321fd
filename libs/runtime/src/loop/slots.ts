import type { EngineLoad } from '@threadlog/log';
import { countedBytes, mayHaveSlot, NOTHING_HELD } from '../core/slot-shares';
import type { Claim, Held } from '../core/slot-shares';
import type { Ports } from './ports';

/** A thread taken over this often may be what kills engines, or may only have run beside the one that does. */
const SUSPECT_AFTER_TAKEOVERS = 3;
/** Any more wait in the log alone, until their wake-ups come again. */
const MOST_WAITING = 20_000;
/** A thousand threads that began together would keep the engine from answering its peers. */
const STARTS = { most: 16, everyMs: 10 };

interface Ticket extends Claim {
  conversationId: string;
  askedAt: number;
}

/** Bounds the threads that this engine runs at once. A freed slot goes to the waiting person who holds the fewest. */
export class Slots {
  onGrant: (conversationId: string) => void = () => {};
  private readonly holders = new Map<string, Ticket>();
  /** Oldest first. */
  private readonly waiting = new Map<string, Ticket>();
  /** People in the order in which they began to wait or were last served, each with their tickets in order. */
  private readonly lines = new Map<string, Set<Ticket>>();
  /** Only the first is in a line or has a slot, so that the next crash counts against only one of them. */
  private readonly suspects = new Set<Ticket>();
  private readonly heldBy = new Map<string, Held>();
  private heldByAll = NOTHING_HELD;
  private recentStarts = 0;

  constructor(private readonly ports: Pick<Ports, 'engineId' | 'agents' | 'clock' | 'metrics'>) {}

  holds(conversationId: string): boolean {
    return this.holders.has(conversationId);
  }

  isWaiting(conversationId: string): boolean {
    return this.waiting.has(conversationId);
  }

  get waitingCount(): number {
    return this.waiting.size;
  }

  get load(): EngineLoad {
    const { engineId, agents, clock } = this.ports;
    const [oldest] = this.waiting.values();
    return {
      engine_id: engineId,
      release: agents.rules.release,
      concurrency: agents.settings.concurrency,
      running: this.holders.size,
      waiting: this.waiting.size,
      longest_wait_ms: oldest ? Math.round(clock.elapsed() - oldest.askedAt) : 0,
    };
  }

  /** A conversation that waits keeps its place. One that holds a slot gives it up, and is among those whom it may go to. */
  ask(conversationId: string, claim: Claim, takeovers: number): void {
    if (this.isWaiting(conversationId)) return;
    this.remove(conversationId);
    const ticket = { ...claim, conversationId, askedAt: this.ports.clock.elapsed() };
    this.waiting.set(conversationId, ticket);
    this.ports.metrics.queueChanged(1);
    if (takeovers >= SUSPECT_AFTER_TAKEOVERS) this.suspects.add(ticket);
    if (!this.suspects.has(ticket) || this.suspects.size === 1) this.joinLine(ticket);
    this.grantFreeSlots();
    if (this.waiting.size > MOST_WAITING && this.isWaiting(conversationId)) this.remove(conversationId);
  }

  /** Gives up a slot, or a place in the queue. */
  leave(conversationId: string): void {
    if (this.remove(conversationId)) this.grantFreeSlots();
  }

  private remove(conversationId: string): boolean {
    const ticket = this.holders.get(conversationId) ?? this.waiting.get(conversationId);
    if (!ticket) return false;
    if (this.holders.delete(conversationId)) this.changeHeld(ticket, -1);
    else this.endWait(ticket);
    const [first, next] = this.suspects;
    this.suspects.delete(ticket);
    if (first === ticket && next) this.joinLine(next);
    return true;
  }

  private joinLine(ticket: Ticket): void {
    this.lines.set(ticket.person, (this.lines.get(ticket.person) ?? new Set()).add(ticket));
  }

  private endWait(ticket: Ticket): void {
    this.waiting.delete(ticket.conversationId);
    this.ports.metrics.queueChanged(-1);
    const line = this.lines.get(ticket.person);
    line?.delete(ticket);
    if (line?.size === 0) this.lines.delete(ticket.person);
  }

  private grantFreeSlots(): void {
    while (this.recentStarts < STARTS.most) {
      const ticket = this.nextTicket();
      if (!ticket) return;
      this.countStart();
      this.grant(ticket);
    }
  }

  private countStart(): void {
    this.recentStarts++;
    if (this.recentStarts > 1) return;
    this.ports.clock.after(STARTS.everyMs, () => {
      this.recentStarts = 0;
      this.grantFreeSlots();
    });
  }

  private grant(ticket: Ticket): void {
    const { conversationId, person, askedAt } = ticket;
    this.endWait(ticket);
    const line = this.lines.get(person);
    this.lines.delete(person);
    if (line) this.lines.set(person, line);
    this.holders.set(conversationId, ticket);
    this.changeHeld(ticket, 1);
    this.ports.metrics.waitedForSlot((this.ports.clock.elapsed() - askedAt) / 1000);
    this.onGrant(conversationId);
  }

  private nextTicket(): Ticket | undefined {
    const { settings } = this.ports.agents;
    if (this.holders.size >= settings.concurrency) return undefined;
    let next: Ticket | undefined;
    let fewest = Infinity;
    for (const [person, [first]] of this.lines) {
      const own = this.heldBy.get(person) ?? NOTHING_HELD;
      if (!first || own.threads >= fewest || !mayHaveSlot(first, own, this.heldByAll, settings)) continue;
      if (own.threads === 0) return first;
      [next, fewest] = [first, own.threads];
    }
    return next;
  }

  private changeHeld(ticket: Ticket, change: 1 | -1): void {
    const bytes = change * countedBytes(ticket, this.ports.agents.settings);
    const changed = (held = NOTHING_HELD) => ({ threads: held.threads + change, bytes: held.bytes + bytes });
    const own = changed(this.heldBy.get(ticket.person));
    if (own.threads > 0) this.heldBy.set(ticket.person, own);
    else this.heldBy.delete(ticket.person);
    this.heldByAll = changed(this.heldByAll);
    this.ports.metrics.slotsChanged(change);
  }
}
