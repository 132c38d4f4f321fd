import Big from 'big.js';
import { addTotals, billedIn, estimatedSpendIn, isKnownEvent, NO_TOTALS, usageIn } from '@threadlog/events';
import type { Envelope, EventData } from '@threadlog/events';

type Tombstone = EventData<'ConversationErased'>;
type Line = NonNullable<Tombstone['spend']>[number];

/** What a conversation's model calls cost, by model and UTC day. Its tombstone keeps this. */
export class ConversationBill {
  private readonly lines = new Map<string, Line>();

  add(event: Envelope): void {
    if (!isKnownEvent(event) || event.type === 'ConversationErased') return;
    const time = new Date(event.time).toISOString();
    for (const { provider, model, cost_usd: estimated_cost_usd } of estimatedSpendIn(event))
      addLine(
        this.lines,
        { time, provider, model, steps: 0, ...NO_TOTALS, estimated_cost_usd },
        byDayAndModel,
      );
    const billed = billedIn(event);
    if (!billed) return;
    const { provider, model, usage, cost_usd } = billed;
    addLine(this.lines, { time, provider, model, steps: 1, usage: usageIn(usage), cost_usd }, byDayAndModel);
  }

  /** A tombstone cannot have a body, since those are erased. So lines are joined until it fits, and the totals stay. */
  within(bytes: number): Tombstone {
    let spend = [...this.lines.values()];
    for (const keyOf of [byMonthAndModel, allInOne]) {
      if (Buffer.byteLength(JSON.stringify(spend)) <= bytes) break;
      const joined = new Map<string, Line>();
      for (const line of spend) addLine(joined, keyOf === allInOne ? { ...line, ...UNNAMED } : line, keyOf);
      spend = [...joined.values()];
    }
    return { ...spend.reduce(addTotals, NO_TOTALS), spend };
  }
}

const UNNAMED = { provider: '', model: '' };

const byDayAndModel = ({ time, provider, model }: Line) =>
  JSON.stringify([time.slice(0, 10), provider, model]);
const byMonthAndModel = ({ time, provider, model }: Line) =>
  JSON.stringify([time.slice(0, 7), provider, model]);
const allInOne = () => '';

function addLine(lines: Map<string, Line>, line: Line, keyOf: (line: Line) => string): void {
  const key = keyOf(line);
  const earlier = lines.get(key);
  if (!earlier) return void lines.set(key, line);
  const time = line.time > earlier.time ? line.time : earlier.time;
  const estimated = Big(earlier.estimated_cost_usd ?? 0).plus(line.estimated_cost_usd ?? 0);
  lines.set(key, {
    ...line,
    time,
    steps: earlier.steps + line.steps,
    ...addTotals(earlier, line),
    estimated_cost_usd: estimated.gt(0) ? estimated.toFixed() : undefined,
  });
}
