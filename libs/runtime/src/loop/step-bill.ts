import Big from 'big.js';
import { once } from 'es-toolkit/function';
import { addTotals, NO_TOTALS } from '@threadlog/events';
import type { Estimate, Totals } from '@threadlog/events';
import type { PricedModel } from '../agents/priced-model';
import { bytesOfRequest, likelyUsage } from '../models/estimate';
import type { Bill } from '../models/model';

/** One request to a model. */
interface Try {
  wrote(text: string): void;
  ended(bills: Bill[]): void;
  /** The provider ended it with an error. */
  failed(): void;
}

/** What the tries at one step have cost so far. Providers charge for a try that is cut short, but do not report it. */
export class StepBill {
  private readonly reports: Totals[] = [];
  private readonly unreported = new Set<() => Estimate>();

  get reported(): Totals {
    return this.reports.reduce(addTotals, NO_TOTALS);
  }

  /** Of the tries that have no report, those under way included. */
  get estimated(): Estimate | undefined {
    const estimates = [...this.unreported].map((estimate) => estimate());
    return estimates.length > 0
      ? estimates.reduce((sum, last) => ({ ...last, ...addTotals(sum, last) }))
      : undefined;
  }

  /** All that is known or estimated. */
  get chargeUsd(): string {
    return [...this.reports, this.estimated]
      .reduce((sum, totals) => sum.plus(totals?.cost_usd ?? 0), Big(0))
      .toFixed();
  }

  begin(request: Parameters<typeof bytesOfRequest>[0], { model, pricing }: PricedModel): Try {
    const priced = (bill: Bill): Totals => ({
      usage: bill.usage,
      cost_usd: pricing ? pricing(bill) : (bill.reportedUsd ?? null),
    });
    const requestBytes = once(() => bytesOfRequest(request));
    let answerBytes = 0;
    const estimate = () => ({
      provider: model.provider,
      model: model.name,
      ...priced({ usage: likelyUsage(requestBytes(), answerBytes) }),
    });
    this.unreported.add(estimate);
    return {
      wrote: (text) => {
        answerBytes += Buffer.byteLength(text);
      },
      ended: (bills) => {
        const reports = bills.map(priced);
        this.reports.push(...reports);
        const lacksUsage = pricing && reports.some(({ cost_usd }) => cost_usd === null);
        if (!lacksUsage) this.unreported.delete(estimate);
      },
      // A request that was refused outright has cost nothing.
      failed: () => {
        if (answerBytes === 0) this.unreported.delete(estimate);
      },
    };
  }
}
