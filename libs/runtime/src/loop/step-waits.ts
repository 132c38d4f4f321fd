import { LRUCache } from 'lru-cache';
import { personKey } from '@threadlog/events';
import type { PricedModel } from '../agents/priced-model';
import { ownerIn } from '../core/identity';
import { pausedUntil } from '../core/pause';
import { stepKey } from '../core/plan';
import { openRuns, waitsForModel } from '../core/state';
import type { Conversation, Run, StepWait } from '../core/state';
import { msUntilOverdue } from '../core/time-limit';
import { Backoff } from './backoff';
import type { Ports } from './ports';

/** Any more wait in the log alone, until their wake-ups come again. */
const MOST_CONVERSATIONS = 20_000;

/** All that is kept of a step that waits. */
interface Place {
  /** Which of the step's waits this is. */
  count: number;
  /** It then has its turn whatever its models do, since its thread has something else to see to. */
  latest: number;
  hasTurn?: boolean;
  /** The model that gave it its turn. */
  pass?: Backoff;
  leaveLines: () => void;
}

/** The steps that wait for a provider, each in line for its models. They hold no slot, and nothing of their conversations. */
export class StepWaits {
  onTurn: (conversationId: string) => void = () => {};
  /** Each user may have a model of their own. */
  private readonly backoffs = new LRUCache<object | string, Backoff>({ max: MOST_CONVERSATIONS });
  /** By step, the models that it has just failed with here. Of a chosen model, the log has no key or address. */
  private readonly awaited = new LRUCache<string, Backoff[]>({ max: MOST_CONVERSATIONS });
  /** By conversation, and then by step. */
  private readonly places = new Map<string, Map<string, Place>>();

  constructor(private readonly ports: Ports) {}

  get size(): number {
    return this.places.size;
  }

  has(conversationId: string): boolean {
    return this.places.has(conversationId);
  }

  backoffOf({ model, endpoint }: PricedModel): Backoff {
    const backoff = this.backoffs.get(endpoint) ?? new Backoff(model.name, this.ports);
    this.backoffs.set(endpoint, backoff);
    return backoff;
  }

  remember(run: Run, models: PricedModel[]): void {
    this.awaited.set(
      stepKey(run),
      models.map((priced) => this.backoffOf(priced)),
    );
  }

  /** Gives each of the conversation's waiting steps a place, and takes away those of steps that have moved on. */
  follow(state: Conversation): void {
    const { id, thread } = state;
    const runs = thread ? openRuns(thread).filter((run) => run.wait) : [];
    const before = this.places.get(id);
    if (!before && (runs.length === 0 || this.size >= MOST_CONVERSATIONS)) return;
    const places = before ?? new Map<string, Place>();
    this.places.set(id, places);
    const keys = new Set(runs.map(stepKey));
    for (const key of places.keys()) if (!keys.has(key)) this.vacate(places, key);

    const { agents, clock } = this.ports;
    const now = clock.now();
    const due = thread ? Math.min(pausedUntil(thread), now + msUntilOverdue(thread, agents.rules, now)) : now;
    for (const run of runs.filter(waitsForModel)) {
      const latest = Math.min(run.wait.givesUpAt, due);
      const place = places.get(stepKey(run));
      if (place?.count === run.wait.count && (place.hasTurn || place.latest === latest)) continue;
      this.vacate(places, stepKey(run));
      const waiting = { conversationId: id, person: personKey(ownerIn(state)), wait: run.wait, latest };
      places.set(stepKey(run), this.takePlace(waiting, this.backoffsOf(run)));
    }
    if (places.size === 0) this.places.delete(id);
  }

  hasTurn(conversationId: string, run: Run): boolean {
    const place = this.places.get(conversationId)?.get(stepKey(run));
    return place?.hasTurn === true && place.count === run.wait?.count;
  }

  /** Whether the step may ask this model now: it was given its turn by it, or the model has room. */
  admits(conversationId: string, run: Run, backoff: Backoff): boolean {
    const place = this.places.get(conversationId)?.get(stepKey(run));
    if (place?.pass !== backoff) return backoff.admit();
    place.pass = undefined;
    return true;
  }

  leave(conversationId: string): void {
    const places = this.places.get(conversationId);
    if (!places) return;
    this.places.delete(conversationId);
    for (const key of places.keys()) this.vacate(places, key);
  }

  private backoffsOf(run: Run & { wait: StepWait }): Backoff[] {
    const fixed = this.ports.agents.find(run.agent)?.models ?? [];
    const awaited = run.wait.models.map(({ index }) => fixed[index]);
    if (awaited.every((priced) => priced !== undefined))
      return awaited.map((priced) => this.backoffOf(priced));
    return this.awaited.get(stepKey(run)) ?? [];
  }

  private vacate(places: Map<string, Place>, key: string): void {
    const place = places.get(key);
    places.delete(key);
    place?.leaveLines();
    // Another engine may have gone on with the step.
    place?.pass?.giveBack();
  }

  private takePlace(
    waiting: { conversationId: string; person: string; wait: StepWait; latest: number },
    backoffs: Backoff[],
  ): Place {
    const { conversationId, person, wait, latest } = waiting;
    const { clock } = this.ports;
    const giveTurn = (pass?: Backoff) => {
      place.leaveLines();
      Object.assign(place, { hasTurn: true, pass });
      this.onTurn(conversationId);
    };
    const waiters = backoffs.map((backoff) => ({ backoff, waiter: () => giveTurn(backoff) }));
    const joinLines = () => {
      // Only a try shows which models they are.
      if (waiters.length === 0) giveTurn();
      for (const { backoff, waiter } of waiters) if (!place.hasTurn) backoff.join(person, waiter);
    };
    const timers = [
      clock.after(wait.retryAt - clock.now(), joinLines),
      clock.after(latest - clock.now(), giveTurn),
    ];
    const leaveLines = () => {
      for (const cancel of timers) cancel();
      for (const { backoff, waiter } of waiters) backoff.leave(person, waiter);
    };
    const place: Place = { count: wait.count, latest, leaveLines };
    return place;
  }
}
