import { setMaxListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { once } from 'es-toolkit/function';
import { omit } from 'es-toolkit/object';
import type { Log } from '@threadlog/log';
import type { Totals } from '@threadlog/events';
import type { Agents } from '@threadlog/runtime';
import type { Judge } from '../judge';
import { problemsOf } from './check';
import { unknownNamesIn } from './expectations';
import { Judging } from './judging';
import { agentFor, turnsInLog } from './past-turns';
import type { RecordedTurn } from './past-turns';
import { worstOf } from './repeats';
import type { Selection } from './select';
import { ReplaySpending } from './spending';
import { TurnReplay } from './turn-replay';
import type { ReplayParts } from './turn-replay';
import type { FailOn, ReplayedTurn } from './types';

export interface ReplaySettings {
  /** Runs every turn, in place of the agent that each had. */
  asAgent?: string;
  concurrency: number;
  maxCostUsd?: number;
  /** How often each turn runs. */
  repeat?: number;
  runsReadOnly?: boolean;
  judge?: { decide: Judge; timeoutMs: number };
  /** The check by which a turn gets its `problems`. */
  failOn?: FailOn;
  signal: AbortSignal;
  warn: (message: string) => void;
}

/** Gets each turn as it ends, with its place among those that were chosen. */
export type OnTurn = (turn: ReplayedTurn, place: number) => void;

export interface ReplayEnd {
  spent: Totals;
  hasReachedMaxCost: boolean;
  /** What ended it early, such as an outage. It is not thrown, since the turns before it were paid for. */
  error?: unknown;
}

/** Runs past turns with other agents. It calls their models, and runs no tool unless `runsReadOnly` lets it. */
export class Replay {
  private readonly spending: ReplaySpending;
  private readonly judging?: Judging;
  /** The model must be offered the servers' tools, so they are asked for their lists. */
  private readonly startMcpServers = once(() => this.agents.startMcpServers(this.settings.warn));

  /** It checks the settings, so that a mistake shows before the log is read. */
  constructor(
    private readonly agents: Agents,
    private readonly settings: ReplaySettings,
  ) {
    const { asAgent, maxCostUsd, judge } = settings;
    if (asAgent !== undefined && !agents.find(asAgent))
      throw new Error(
        `--as must be one of the config's agents: ${[...agents.rules.agents.keys()].join(', ')}.`,
      );
    this.spending = new ReplaySpending(agents, maxCostUsd);
    this.judging = judge && new Judging(judge.decide, judge.timeoutMs, this.spending);
  }

  /** Throws if the judge's model lacks its key, or a price that is needed. */
  async checkJudge(): Promise<void> {
    const model = await this.settings.judge?.decide.checkModel?.();
    if (model) this.spending.requireJudgesPrice(model);
  }

  /** What a case names that the config lacks, each with its field. */
  mistakesIn(recorded: RecordedTurn): Promise<string[]> {
    this.startMcpServers();
    return unknownNamesIn(recorded, this.agents);
  }

  /** It only reads the log. */
  run(log: Log, selection: Selection, onTurn: OnTurn): Promise<ReplayEnd> {
    return this.runTurns(turnsInLog(log, selection, this.settings.warn), onTurn);
  }

  async runTurns(
    turns: AsyncGenerator<RecordedTurn> | Generator<RecordedTurn>,
    onTurn: OnTurn,
  ): Promise<ReplayEnd> {
    const { agents, spending } = this;
    const { concurrency, runsReadOnly, judge, warn } = this.settings;
    const broken = new AbortController();
    const signal = AbortSignal.any([this.settings.signal, broken.signal]);
    setMaxListeners(0, signal);
    const parts: ReplayParts = {
      agents,
      spending,
      signal,
      warn,
      runsReadOnly,
      isJudged: judge !== undefined,
    };
    let begun = 0;
    const work = async () => {
      for await (const recorded of turns) {
        if (signal.aborted || spending.isExhausted) return;
        const place = begun;
        begun++;
        const turn = await this.runAll(recorded, parts);
        if (turn) onTurn(turn, place);
      }
    };

    this.startMcpServers();
    await Promise.all(
      Array.from({ length: concurrency }, () => work().catch((error: unknown) => broken.abort(error))),
    );
    await agents.close();
    return { spent: spending.totals, hasReachedMaxCost: spending.isExhausted, error: broken.signal.reason };
  }

  /** Undefined if any run was abandoned. */
  private async runAll(recorded: RecordedTurn, parts: ReplayParts): Promise<ReplayedTurn | undefined> {
    const { asAgent, repeat = 1, failOn } = this.settings;
    const agent = asAgent ?? agentFor(recorded, this.agents.rules);
    const runs: ReplayedTurn[] = [];
    while (runs.length < repeat) {
      // With a model that needs no I/O, no signal would be heard, and no timer would fire and let go of its engine.
      await setImmediate();
      const run = await new TurnReplay(recorded, agent, parts).run();
      const judged = run && (this.judging ? await this.judging.of(recorded, run, parts.signal) : {});
      if (!run || !judged) return undefined;
      const turn = { ...omit(run, ['sides']), ...judged };
      runs.push({ ...turn, problems: failOn && problemsOf(turn, failOn) });
    }
    return repeat === 1 ? runs[0] : worstOf(runs);
  }
}
