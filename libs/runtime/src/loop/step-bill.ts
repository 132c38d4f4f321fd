import Big from 'big.js';
import { once } from 'es-toolkit/function';
import { addTotals, NO_TOTALS } from '@threadlog/events';
import type { Estimate, Totals } from '@threadlog/events';
import type { PricedModel } from '../agents/priced-model';
import type { Reported } from '../core/drafts';
import { bytesOfRequest, likelyUsage } from '../models/estimate';
import type { Bill } from '../models/model';

/** One request to a model. */
interface Try {
  wrote(text: string): void;
  ended(bills: Bill[]): void;
  /** The provider ended it with an error. */
  failed(): void;
}

/** It names the model of the last. */
const sumOf = (tries: Reported[]) =>
  tries.length > 0 ? tries.reduce((sum, last) => ({ ...last, ...addTotals(sum, last) })) : undefined;

/** What the tries at one step have cost so far. Providers charge for a try that is cut short, but do not report it. */
export class StepBill {
  private readonly reports: Reported[] = [];
  private readonly unreported = new Set<() => Estimate>();

  get totals(): Totals {
    return this.reports.reduce<Totals>(addTotals, NO_TOTALS);
  }

  /** The totals, with the model that they are booked to. */
  get reported(): Reported | undefined {
    return sumOf(this.reports);
  }

  /** Of the tries that have no report, those under way included. */
  get estimated(): Estimate | undefined {
    return sumOf([...this.unreported].map((estimate) => estimate()));
  }

  /** All that is known or estimated. */
  get chargeUsd(): string {
    return [...this.reports, this.estimated]
      .reduce((sum, totals) => sum.plus(totals?.cost_usd ?? 0), Big(0))
      .toFixed();
  }

  begin(request: Parameters<typeof bytesOfRequest>[0], { model, pricing }: PricedModel): Try {
    const priced = (bill: Bill): Reported => ({
      provider: model.provider,
      model: model.name,
      usage: bill.usage,
      cost_usd: pricing ? pricing(bill) : (bill.reportedUsd ?? null),
    });
    const requestBytes = once(() => bytesOfRequest(request));
    let answerBytes = 0;
    const estimate = () => priced({ usage: likelyUsage(requestBytes(), answerBytes) });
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
