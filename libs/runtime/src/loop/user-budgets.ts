import { Mutex } from 'async-mutex';
import { LRUCache } from 'lru-cache';
import { retryThroughOutage, UNTIL_CLOSED, userToken } from '@threadlog/log';
import { personKey } from '@threadlog/events';
import type { Person, Totals } from '@threadlog/events';
import type { Ports } from './ports';
import type { RunFailure } from '../core/drafts';
import { reachedUserBudget, withCharge } from '../core/user-budget';
import type { Spending } from '../core/user-budget';
import type { LimitWaiter } from './limit-waiter';

const keyOf = (person: Person) => `spent.${userToken(personKey(person))}`;

/** Asked before each step, and told afterwards what it cost. */
export type Budgets = Pick<UserBudgets, 'whyExhausted' | 'charge'>;

/** What each user has spent, in the log's state, where every engine reads and adds to it. It does nothing without a `userBudget`. */
export class UserBudgets {
  /** These only spare one user's charges a race with each other. The revision is what keeps the sum right. */
  private readonly turns = new LRUCache<string, Mutex>({ max: 1000, memoMethod: () => new Mutex() });

  constructor(
    private readonly ports: Ports,
    private readonly limits: LimitWaiter,
  ) {}

  async whyExhausted(person: Person): Promise<RunFailure | undefined> {
    const { userBudget } = this.ports.agents.rules;
    if (!userBudget) return undefined;
    const read = () => this.ports.log.state.get<Spending>(keyOf(person));
    const entry = await retryThroughOutage(read, UNTIL_CLOSED, this.ports.clock);
    return reachedUserBudget(entry?.value, userBudget, this.ports.clock.now());
  }

  async charge(person: Person, { cost_usd: usd }: Totals): Promise<void> {
    if (!this.ports.agents.rules.userBudget || usd === null || Number(usd) === 0) return;
    const key = keyOf(person);
    const charge = { id: this.ports.ids.uuid(), usd };
    const add = async () => {
      for (;;) {
        const entry = await this.ports.log.state.get<Spending>(key);
        const spending = withCharge(entry?.value, charge, this.ports.clock.now());
        if (await this.ports.log.state.update(key, spending, entry?.revision ?? 0)) return;
      }
    };
    await this.turns
      .memo(key)
      .runExclusive(() => this.limits.retry(() => retryThroughOutage(add, UNTIL_CLOSED, this.ports.clock)));
  }
}
