import { BadRecord } from './bad-record';
import type { TranscriptCall } from './types';

/**
 * The calls that still await a result. Ids repeat in real recordings, so a result goes to the latest step that
 * awaits its id, and within that step to the first such call, preferring one of the tool that it names.
 */
export class UnansweredCalls {
  private readonly stepsById = new Map<string, TranscriptCall[][]>();
  private latestStep: TranscriptCall[] = [];
  private readonly latestStepById = new Map<string, TranscriptCall[]>();

  addStep(calls: readonly TranscriptCall[]): void {
    this.latestStep = [];
    this.latestStepById.clear();
    this.extendStep(calls);
  }

  /** Only for a step that has had no result yet. */
  extendStep(calls: readonly TranscriptCall[]): void {
    for (const call of calls) {
      this.latestStep.push(call);
      const sharing = append(this.latestStepById, call.id, call);
      if (sharing.length === 1) append(this.stepsById, call.id, sharing);
    }
  }

  answer(id: string, toolName: string | undefined, result: NonNullable<TranscriptCall['result']>): void {
    const steps = this.stepsById.get(id || this.impliedId(toolName)) ?? [];
    const waiting = steps.at(-1) ?? [];
    const named = toolName === undefined ? -1 : waiting.findIndex((call) => call.name === toolName);
    const call = named > 0 ? waiting.splice(named, 1)[0] : waiting.shift();
    if (!call) {
      throw new BadRecord(
        'A tool result answers no call that awaits one. Correct its call id, or remove it.',
      );
    }
    if (waiting.length === 0) steps.pop();
    call.result = result;
  }

  /** Whether any call had this id, answered or not. */
  knows(id: string): boolean {
    return this.stepsById.has(id);
  }

  private impliedId(toolName: string | undefined): string {
    return this.latestStep.find((call) => !call.result && call.name === (toolName ?? call.name))?.id ?? '';
  }
}

function append<Item>(lists: Map<string, Item[]>, key: string, item: Item): Item[] {
  const list = lists.get(key) ?? [];
  list.push(item);
  lists.set(key, list);
  return list;
}
