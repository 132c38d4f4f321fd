import Big from 'big.js';
import { omitBy } from 'es-toolkit/object';
import type { RunFailure } from './drafts';

export interface UserBudget {
  usd: number;
  per: 'day' | 'month';
}

/** What one user has spent in the UTC day of their last step, and in that day's month. */
export interface Spending {
  /** As 2026-03-01. */
  date: string;
  day: string;
  month: string;
  /** The ids of the latest charges, so that one whose answer was lost is not added twice. */
  charges: string[];
  /** By step id, the most that each step under way is expected to cost. */
  reserved?: Record<string, { usd: string; until: number }>;
}

/** A step renews its reservation as it runs, so only that of an engine that has died lapses. */
export const RESERVATION_MS = 30_000;
const REMEMBERED_CHARGES = 32;

const dateOf = (now: number) => new Date(now).toISOString().slice(0, 10);

/** An engine whose clock is behind must not take the sums back to an earlier day. */
function asOf(spending: Spending | undefined, now: number): Spending {
  const date = dateOf(now);
  if (!spending) return { date, day: '0', month: '0', charges: [] };
  if (spending.date >= date) return spending;
  const isSameMonth = spending.date.slice(0, 7) === date.slice(0, 7);
  return { ...spending, date, day: '0', month: isSameMonth ? spending.month : '0' };
}

/** An engine that takes a step over makes its reservation anew, so the step's own is no obstacle to it. */
function reservedByOthers({ reserved = {} }: Spending, stepId: string, now: number) {
  return omitBy(reserved, ({ until }, id) => id === stepId || until <= now) as typeof reserved;
}

/** Whether some of the budget is left even if every other step under way costs all that it has reserved. */
export function hasRoomFor(before: Spending | undefined, stepId: string, budget: UserBudget, now: number) {
  const spending = asOf(before, now);
  return Object.values(reservedByOthers(spending, stepId, now))
    .reduce((sum, { usd }) => sum.plus(usd), Big(spending[budget.per]))
    .lt(budget.usd);
}

export function withReservation(
  before: Spending | undefined,
  { stepId, usd }: { stepId: string; usd: string },
  now: number,
): Spending {
  const spending = asOf(before, now);
  const own = { usd, until: now + RESERVATION_MS };
  return { ...spending, reserved: { ...reservedByOthers(spending, stepId, now), [stepId]: own } };
}

/** The charge takes the place of its step's reservation. */
export function withCharge(
  before: Spending | undefined,
  charge: { id: string; stepId: string; usd: string },
  now: number,
): Spending {
  const spending = asOf(before, now);
  if (spending.charges.includes(charge.id)) return spending;
  const add = (sum: string) => Big(sum).plus(charge.usd).toFixed();
  return {
    date: spending.date,
    day: add(spending.day),
    month: add(spending.month),
    charges: [...spending.charges, charge.id].slice(-REMEMBERED_CHARGES),
    reserved: reservedByOthers(spending, charge.stepId, now),
  };
}

export function reachedUserBudget(
  spending: Spending | undefined,
  { usd, per }: UserBudget,
  now: number,
): RunFailure | undefined {
  const current = asOf(spending, now);
  if (Big(current[per]).lt(usd)) return undefined;
  const renewal = `It starts again on ${nextPeriod(current.date, per)} at 00:00 UTC.`;
  return {
    reason: 'budget_exceeded',
    error: `The user has spent $${current[per]} this ${per}, which reaches userBudget (${usd}). ${renewal}`,
    public_error: `You have used up your budget for ${per === 'day' ? 'today' : 'this month'}. ${renewal}`,
  };
}

function nextPeriod(date: string, per: UserBudget['per']): string {
  const next = new Date(date);
  if (per === 'day') next.setUTCDate(next.getUTCDate() + 1);
  else next.setUTCMonth(next.getUTCMonth() + 1, 1);
  return dateOf(next.getTime());
}
