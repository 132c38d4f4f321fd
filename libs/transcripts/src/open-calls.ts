import { BadRecord } from './bad-record';
import type { TranscriptCall } from './types';

/**
 * The calls that still await a result. Ids repeat in real recordings, so a result goes to the latest step that
 * awaits its id, and within that step to the first such call, preferring one of the tool that it names.
 */
export class OpenCalls {
  private readonly stepsById = new Map<string, TranscriptCall[][]>();
  private latestStep: readonly TranscriptCall[] = [];

  addStep(calls: readonly TranscriptCall[]): void {
    this.latestStep = calls;
    const callsById = new Map<string, TranscriptCall[]>();
    for (const call of calls) append(callsById, call.id, call);
    for (const [id, sharing] of callsById) append(this.stepsById, id, sharing);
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

  private impliedId(toolName: string | undefined): string {
    return this.latestStep.find((call) => !call.result && call.name === (toolName ?? call.name))?.id ?? '';
  }
}

function append<Item>(lists: Map<string, Item[]>, key: string, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}
