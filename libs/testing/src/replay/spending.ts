import Big from 'big.js';
import { addTotals, NO_TOTALS } from '@threadlog/events';
import type { Totals } from '@threadlog/events';
import type { Agents } from '@threadlog/runtime';
import type { JudgesModel } from '../judge';

/** What a whole replay has spent, also on turns that it did not finish. */
export class ReplaySpending {
  totals = NO_TOTALS;

  constructor(
    agents: Agents,
    private readonly maxUsd?: number,
  ) {
    if (maxUsd === undefined) return;
    for (const name of agents.rules.agents.keys()) {
      const unpriced = agents.get(name).models.find((fixed) => fixed && !fixed.pricing);
      if (!unpriced) continue;
      throw new Error(
        `--max-cost needs the price of the model "${unpriced.model.name}" of agents.${name}. Give it a price in the config.`,
      );
    }
  }

  requireJudgesPrice({ model, isPriced }: JudgesModel): void {
    if (this.maxUsd === undefined || isPriced) return;
    throw new Error(`--max-cost needs the price of the judge's model "${model}". Give the model a price.`);
  }

  add(spent: Totals): void {
    this.totals = addTotals(this.totals, spent);
  }

  /** A cost that a provider did not report may be any amount. */
  get isExhausted(): boolean {
    const { cost_usd: spent } = this.totals;
    return this.maxUsd !== undefined && (spent === null || Big(spent).gte(this.maxUsd));
  }
}
