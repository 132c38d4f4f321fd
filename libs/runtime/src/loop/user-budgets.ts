import { Lines, retryThroughOutage, UNTIL_CLOSED, userToken, within } from '@threadlog/log';
import { personKey } from '@threadlog/events';
import type { Person } from '@threadlog/events';
import type { Ports } from './ports';
import type { RunFailure } from '../core/drafts';
import {
  hasRoomFor,
  reachedUserBudget,
  RESERVATION_MS,
  withCharge,
  withReservation,
} from '../core/user-budget';
import type { Spending, UserBudget } from '../core/user-budget';
import type { LimitWaiter } from './limit-waiter';
import type { StepBill } from './step-bill';

/** This engine's own steps end the wait at once. It is for those of other engines. */
const LOOK_AGAIN_MS = 250;

const keyOf = (person: Person) => `spent.${userToken(personKey(person))}`;

interface DueStep {
  stepId: string;
  /** The most that it is expected to cost. */
  ceilingUsd: () => Promise<string>;
  signal: AbortSignal;
}

/** A step that may begin must be settled, however it ends. */
export type Admission = { failure: RunFailure } | { settle(bill: StepBill): Promise<void> };

export type Budgets = Pick<UserBudgets, 'whyExhausted' | 'admit'>;

const NOTHING_TO_SETTLE: Admission = { settle: () => Promise.resolve() };

/** What each user has spent and reserved, in the log's state, which all engines share. It does nothing without a `userBudget`. */
export class UserBudgets {
  /** These only spare one user's steps a race with each other. The revision is what keeps the sums right. */
  private readonly writes = new Lines();
  /** Only the first of a user's steps that wait for room looks for it. */
  private readonly admissions = new Lines();
  /** By user, what ends that step's wait. */
  private readonly onSettled = new Map<string, () => void>();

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

  /** Reserves the step's ceiling. While the user's other steps may use up what is left, it waits for them. */
  async admit(person: Person, { stepId, ceilingUsd, signal }: DueStep): Promise<Admission> {
    const { userBudget } = this.ports.agents.rules;
    if (!userBudget) return NOTHING_TO_SETTLE;
    const key = keyOf(person);
    const reservation = { stepId, usd: await ceilingUsd() };
    return this.admissions.run(key, async () => {
      try {
        while (!signal.aborted) {
          const settled = new Promise<void>((resolve) => this.onSettled.set(key, resolve));
          const admission = await this.tryToReserve(key, reservation, userBudget);
          if (admission) return admission;
          await within(this.ports.clock, LOOK_AGAIN_MS, settled);
        }
        return NOTHING_TO_SETTLE;
      } finally {
        this.onSettled.delete(key);
      }
    });
  }

  private async tryToReserve(
    key: string,
    reservation: { stepId: string; usd: string },
    budget: UserBudget,
  ): Promise<Admission | undefined> {
    let failure: RunFailure | undefined;
    const isReserved = await this.change(key, (spending, now) => {
      failure = reachedUserBudget(spending, budget, now);
      const hasRoom = hasRoomFor(spending, reservation.stepId, budget, now);
      return hasRoom ? withReservation(spending, reservation, now) : undefined;
    });
    if (failure) return { failure };
    return isReserved ? this.renewedUntilSettled(key, reservation) : undefined;
  }

  private renewedUntilSettled(key: string, reservation: { stepId: string; usd: string }): Admission {
    const { clock, ids } = this.ports;
    const renew = () => {
      cancelRenewal = clock.after(RESERVATION_MS / 3, renew);
      // It fails only once the log is closed.
      this.change(key, (spending, now) => withReservation(spending, reservation, now)).catch(() => {});
    };
    let cancelRenewal = clock.after(RESERVATION_MS / 3, renew);
    return {
      settle: async ({ chargeUsd: usd }) => {
        cancelRenewal();
        const charge = { id: ids.uuid(), stepId: reservation.stepId, usd };
        await this.change(key, (spending, now) => withCharge(spending, charge, now));
        this.onSettled.get(key)?.();
      },
    };
  }

  /** `next` is asked again whenever another writer was first. Returns whether it gave anything to store. */
  private change(key: string, next: (spending: Spending | undefined, now: number) => Spending | undefined) {
    const { log, clock } = this.ports;
    const write = async () => {
      for (;;) {
        const entry = await log.state.get<Spending>(key);
        const spending = next(entry?.value, clock.now());
        if (!spending) return false;
        if (await log.state.update(key, spending, entry?.revision ?? 0)) return true;
      }
    };
    return this.writes.run(key, () =>
      this.limits.retry(() => retryThroughOutage(write, UNTIL_CLOSED, clock)),
    );
  }
}
