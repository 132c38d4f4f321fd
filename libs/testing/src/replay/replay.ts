import { setMaxListeners } from 'node:events';
import { DamagedLogError } from '@threadlog/log';
import type { Log } from '@threadlog/log';
import type { Totals } from '@threadlog/events';
import type { Agents } from '@threadlog/runtime';
import { agentFor, recordedTurns } from './past-turns';
import type { RecordedTurn } from './past-turns';
import type { Selection } from './select';
import { ReplaySpending } from './spending';
import { TurnReplay } from './turn-replay';
import type { ReplayParts } from './turn-replay';
import type { ReplayedTurn } from './types';

export interface ReplaySettings {
  /** Runs every turn, in place of the agent that each had. */
  asAgent?: string;
  concurrency: number;
  maxCostUsd?: number;
  signal: AbortSignal;
  warn: (message: string) => void;
}

export interface ReplayEnd {
  spent: Totals;
  hasReachedMaxCost: boolean;
  /** What ended it early, such as an outage. It is not thrown, since the turns before it were paid for. */
  error?: unknown;
}

/** Runs past turns with other agents. It calls their models, runs no tool, and only reads the log. */
export class Replay {
  private readonly spending: ReplaySpending;

  /** It checks the settings, so that a mistake shows before the log is read. */
  constructor(
    private readonly agents: Agents,
    private readonly settings: ReplaySettings,
  ) {
    const { asAgent, maxCostUsd } = settings;
    if (asAgent !== undefined && !agents.find(asAgent))
      throw new Error(
        `--as must be one of the config's agents: ${[...agents.rules.agents.keys()].join(', ')}.`,
      );
    this.spending = new ReplaySpending(agents, maxCostUsd);
  }

  /** `onTurn` gets each turn as it ends, with its place in the selection. */
  async run(
    log: Log,
    selection: Selection,
    onTurn: (turn: ReplayedTurn, place: number) => void,
  ): Promise<ReplayEnd> {
    const { agents, spending } = this;
    const { asAgent, concurrency, warn } = this.settings;
    const broken = new AbortController();
    const signal = AbortSignal.any([this.settings.signal, broken.signal]);
    setMaxListeners(0, signal);
    const parts: ReplayParts = {
      agents,
      spending,
      signal,
      warn,
      readBody: (ref) => log.bodies.getBytes(ref),
    };
    const turns = this.read(log, selection);
    let begun = 0;
    const work = async () => {
      for await (const recorded of turns) {
        if (signal.aborted || spending.isExhausted) return;
        const place = begun;
        begun++;
        const turn = await new TurnReplay(recorded, asAgent ?? agentFor(recorded, agents.rules), parts).run();
        if (turn) onTurn(turn, place);
      }
    };

    // The model must be offered the servers' tools, so they are asked for their lists.
    agents.startMcpServers(warn);
    await Promise.all(
      Array.from({ length: concurrency }, () => work().catch((error: unknown) => broken.abort(error))),
    );
    await agents.close();
    return { spent: spending.totals, hasReachedMaxCost: spending.isExhausted, error: broken.signal.reason };
  }

  /** One conversation at a time. One that was erased since it was chosen gives no turns. */
  private async *read(log: Log, { turns }: Selection): AsyncGenerator<RecordedTurn> {
    for (const [conversationId, wanted] of turns) {
      try {
        yield* recordedTurns(await log.read(conversationId), wanted);
      } catch (error) {
        if (!(error instanceof DamagedLogError)) throw error;
        this.settings.warn(`${error.message} Its turns are left out.`);
      }
    }
  }
}
