import Big from 'big.js';
import { z } from 'zod';
import { describeIssues, NO_USAGE } from '@threadlog/events';
import { messageOf } from '@threadlog/log';
import { threadContext } from '@threadlog/runtime';
import { VERDICTS } from '../judge';
import type { Judge, JudgedSide, JudgedTurn } from '../judge';
import { shownArguments } from './arguments';
import { shortText } from './outline';
import type { RecordedTurn } from './past-turns';
import type { ReplaySpending } from './spending';
import type { TurnRun } from './turn-replay';
import type { Judged } from './types';

const judgement = z.object({
  verdict: z.enum(VERDICTS),
  reason: z.string().default(''),
  model: z.string().optional(),
});

const bill = z.object({
  cost_usd: z.union([z.string().regex(/^\d+(\.\d+)?$/), z.number().nonnegative(), z.null()]),
});

/** Asks a user's judge, which may throw, hang or give anything. */
export class Judging {
  constructor(
    private readonly judge: Judge,
    private readonly timeoutMs: number,
    private readonly spending: ReplaySpending,
  ) {}

  /** Undefined if an interruption or the cost limit came first. */
  async of(recorded: RecordedTurn, run: TurnRun, signal: AbortSignal): Promise<Judged | undefined> {
    if (run.outcome === 'same') return { verdict: 'same' };
    if (run.outcome === 'failed') return {};
    if (signal.aborted || (this.judge.checkModel && this.spending.isExhausted)) return undefined;
    try {
      const given = await this.askInTime(turnToJudge(recorded, run), signal);
      this.countCost(given);
      const { data, error } = judgement.safeParse(given);
      if (error)
        return {
          judge_error: `It must give {verdict, reason}: ${describeIssues(error.issues, 'its result')}`,
        };
      return { verdict: data.verdict, reason: shortText(data.reason), judged_by_model: data.model };
    } catch (error) {
      this.countCost(error);
      return signal.aborted ? undefined : { judge_error: shortText(messageOf(error)) };
    }
  }

  private async askInTime(turn: JudgedTurn, interruption: AbortSignal): Promise<unknown> {
    const controller = new AbortController();
    const { signal } = controller;
    const interrupt = () => controller.abort();
    const late = new Error(`It gave no verdict within ${this.timeoutMs / 1000} s.`);
    const timer = setTimeout(() => controller.abort(late), this.timeoutMs);
    interruption.addEventListener('abort', interrupt);
    const cutShort = new Promise((_resolve, reject) => signal.addEventListener('abort', () => reject(late)));
    try {
      return await Promise.race([cutShort, this.judge(turn, { signal })]);
    } finally {
      clearTimeout(timer);
      interruption.removeEventListener('abort', interrupt);
    }
  }

  private countCost(given: unknown): void {
    const cost = bill.safeParse(given).data?.cost_usd;
    if (cost !== undefined)
      this.spending.add({ usage: NO_USAGE, cost_usd: cost === null ? null : Big(cost).toFixed() });
  }
}

function turnToJudge({ before, thread, feedback }: RecordedTurn, { sides }: TurnRun): JudgedTurn {
  return {
    input: thread.runs[0].input,
    before: sideToJudge(sides.before),
    after: sideToJudge(sides.after),
    feedback: feedback ? { ...feedback } : null,
    ctx: threadContext(before, thread),
  };
}

function sideToJudge({ response, calls }: TurnRun['sides']['after']): JudgedSide {
  return {
    response,
    calls: calls.map(({ argumentsText, ...call }) => ({ ...call, arguments: shownArguments(argumentsText) })),
  };
}
