import { randomUUID } from 'node:crypto';
import { Mutex } from 'async-mutex';
import { LRUCache } from 'lru-cache';
import { rideOutOutage, userToken } from '@threadlog/event-log';
import type { ConversationLog } from '@threadlog/event-log';
import { personKey } from '@threadlog/events';
import type { Person, Totals } from '@threadlog/events';
import type { Agents } from '../config/agents';
import type { RunFailure } from '../core/drafts';
import { reachedUserBudget, withCharge } from '../core/user-budget';
import type { Spending } from '../core/user-budget';
import { UNTIL_SHUTDOWN } from './journal';
import type { LimitWaiter } from './limit-waiter';

const keyOf = (person: Person) => `spent.${userToken(personKey(person))}`;

/** Asked before each step, and told afterwards what it cost. */
export type Budgets = Pick<UserBudgets, 'whyExhausted' | 'charge'>;

/** What each user has spent, in NATS KV, where every engine reads and adds to it. It does nothing without a `userBudget`. */
export class UserBudgets {
  /** These only spare one user's charges a race with each other. The revision is what keeps the sum right. */
  private readonly turns = new LRUCache<string, Mutex>({ max: 1000, memoMethod: () => new Mutex() });

  constructor(
    private readonly agents: Agents,
    private readonly log: ConversationLog,
    private readonly limits: LimitWaiter,
  ) {}

  async whyExhausted(person: Person): Promise<RunFailure | undefined> {
    const { userBudget } = this.agents.rules;
    if (!userBudget) return undefined;
    const read = () => this.log.state.get<Spending>(keyOf(person));
    const entry = await rideOutOutage("read a user's spending", read, UNTIL_SHUTDOWN);
    return reachedUserBudget(entry?.value, userBudget, Date.now());
  }

  async charge(person: Person, { cost_usd: usd }: Totals): Promise<void> {
    if (!this.agents.rules.userBudget || usd === null || Number(usd) === 0) return;
    const key = keyOf(person);
    const charge = { id: randomUUID(), usd };
    const add = async () => {
      for (;;) {
        const entry = await this.log.state.get<Spending>(key);
        const spending = withCharge(entry?.value, charge, Date.now());
        if (await this.log.state.update(key, spending, entry?.revision ?? 0)) return;
      }
    };
    await this.turns
      .memo(key)
      .runExclusive(() =>
        this.limits.retry(() => rideOutOutage("add to a user's spending", add, UNTIL_SHUTDOWN)),
      );
  }
}
