import type { Change } from './changes';

/** A gate, or a call that waits for the client: something that a page is told of when its response ends. */
function askOf(change: Change): string | undefined {
  if (change.type === 'gate_opened') return change.gateId;
  return change.type === 'call_waiting' && change.wait.wait === 'client' ? change.call.id : undefined;
}

/** A page that answers has had the turn up to the last thing that it was asked, and is given only what follows. */
export class KnownAsks {
  private readonly ahead: Set<string>;

  constructor(private readonly asks: readonly string[] = []) {
    this.ahead = new Set(asks);
  }

  has(ask: string): boolean {
    return this.asks.includes(ask);
  }

  get arePassed(): boolean {
    return this.ahead.size === 0;
  }

  /** Takes each of the turn's changes in order, and says whether the page has had it. */
  covers(change: Change): boolean {
    if (this.arePassed) return false;
    this.ahead.delete(askOf(change) ?? '');
    return true;
  }
}
