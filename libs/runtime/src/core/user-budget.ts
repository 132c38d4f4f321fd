import Big from 'big.js';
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
}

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

export function withCharge(before: Spending | undefined, charge: { id: string; usd: string }, now: number) {
  const spending = asOf(before, now);
  if (spending.charges.includes(charge.id)) return spending;
  const add = (sum: string) => Big(sum).plus(charge.usd).toFixed();
  const charges = [...spending.charges, charge.id].slice(-REMEMBERED_CHARGES);
  return { date: spending.date, day: add(spending.day), month: add(spending.month), charges };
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
