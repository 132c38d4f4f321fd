import { takeWhile } from 'es-toolkit/array';
import { MemoryServer, positionOf } from '@threadlog/log';
import { addTotals, endsThread, IMPORTED_AGENT, NO_TOTALS } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import type { Action, ActionPerformer, Agents, Budgets, Journal, Task, Thread } from '@threadlog/runtime';
import { createEngine, stopRequested, threadContext } from '@threadlog/runtime';
import { plainLogger } from '../plain-logger';
import { callsIn } from './calls-made';
import type { CallMade } from './calls-made';
import { Comparison } from './comparison';
import { checkExpectations } from './expectations';
import { OffRecord } from './off-record';
import { outlineOf, shortText } from './outline';
import { readyToRun } from './past-turns';
import type { RecordedTurn } from './past-turns';
import { callReader, toolFinder } from './read-calls';
import type { FindTool } from './read-calls';
import { recordedEvents } from './recorded-result';
import type { ReplaySpending } from './spending';
import type { ReplayedTurn } from './types';

export interface ReplayParts {
  agents: Agents;
  runsReadOnly?: boolean;
  isJudged?: boolean;
  spending: ReplaySpending;
  signal: AbortSignal;
  warn: (message: string) => void;
}

/** With both sides uncut, for a judge. */
export type TurnRun = ReplayedTurn & {
  sides: Record<'before' | 'after', { response: string | null; calls: CallMade[] }>;
};

/** Runs one recorded turn again, on an engine and a log of its own. */
export class TurnReplay {
  private readonly comparison: Comparison;
  private readonly offRecord: OffRecord;
  private findTool: FindTool = () => undefined;
  private readonly read = callReader((asker, name) => this.findTool(asker, name));
  private journal?: Journal;
  /** How many of the recorded steers have been sent. */
  private steersSent = 0;
  private spent = NO_TOTALS;
  /** It was cut short by an interruption or by the cost limit, so it shows nothing. */
  private isAbandoned = false;
  private ended?: { thread?: Thread; reply?: string };

  constructor(
    private readonly recorded: RecordedTurn,
    private readonly agent: string,
    private readonly parts: ReplayParts,
  ) {
    this.offRecord = new OffRecord(recorded, parts, (asker, name) => this.findTool(asker, name));
    this.comparison = new Comparison(recorded, this.read, this.offRecord);
  }

  /** Undefined if it was abandoned. */
  async run(): Promise<TurnRun | undefined> {
    const { recorded } = this;
    const { agents, signal, warn } = this.parts;
    this.findTool = await toolFinder(agents, this.agent, recorded, this.offRecord.mayAnswer);
    if (signal.aborted) return undefined;
    const server = new MemoryServer({
      readOtherBody: recorded.readBody,
      onAppend: (event) => this.observe(event),
    });
    server.events.add(recorded.head);
    const engine = createEngine({
      agents,
      ...server.connect(),
      logger: plainLogger(warn),
      standIns: {
        budgets: this.budgets,
        notes: () => Promise.resolve(recorded.notes ?? []),
        actions: (real) => ({ perform: (...work) => this.playCall(real, ...work) }),
      },
    });
    const abandon = () => this.abandon();
    signal.addEventListener('abort', abandon);
    await engine.journals
      .use(recorded.before.id, async (journal) => {
        this.journal = journal;
        journal.startFrom(readyToRun(recorded, this.agent), positionOf(recorded.head));
        await this.sendDueSteers();
        return engine.runUntilRest(recorded.before.id);
      })
      .finally(() => signal.removeEventListener('abort', abandon));
    return this.isAbandoned ? undefined : this.result();
  }

  private readonly budgets: Budgets = {
    whyExhausted: () => Promise.resolve(undefined),
    admit: () => {
      if (this.parts.spending.isExhausted) this.abandon();
      if (this.isAbandoned || this.comparison.hasDiverged)
        return Promise.resolve({ failure: { reason: 'stopped', error: 'The replay has ended.' } });
      return Promise.resolve({
        settle: ({ totals }) => {
          this.spent = addTotals(this.spent, totals);
          return Promise.resolve(this.parts.spending.add(totals));
        },
      });
    },
  };

  private observe(event: ThreadlogEvent): void {
    const { comparison } = this;
    const hadDiverged = comparison.hasDiverged;
    comparison.add(event);
    if (endsThread(event)) {
      const reply = event.type === 'ThreadCompleted' ? (event.data.response ?? '') : undefined;
      this.ended = { thread: this.journal?.state.thread, reply };
      this.withdrawUnreadSteers();
    } else if (comparison.hasDiverged && !hadDiverged) void this.stop();
    else if (event.type === 'StepCompleted') void this.sendDueSteers();
  }

  /** All are put in the journal's line at once, so that they come before the engine's next event. The engine joins them. */
  private async sendDueSteers(): Promise<void> {
    const { turnId, runs } = this.recorded.thread;
    const due = takeWhile(runs[0].steers.slice(this.steersSent), (steer) =>
      this.comparison.hasReached(steer),
    );
    this.steersSent += due.length;
    await Promise.all(
      due.map(async ({ message_id: turnid, content, sent_by, files }) => {
        const data = { content, sent_by, files, steers: turnId };
        await this.journal?.commit(() => ({ type: 'MessageReceived', turnid, data }));
      }),
    );
  }

  /** Each would get a turn of its own. */
  private withdrawUnreadSteers(): void {
    for (const { turnId: turnid } of this.journal?.state.queue ?? [])
      void this.journal?.commit(() => ({
        type: 'MessageWithdrawn',
        turnid,
        data: { withdrawn_by: 'replay' },
      }));
  }

  /** Only a call to a member, which has no tool to run, or to a tool that only reads reaches the real performer. */
  private async playCall(
    real: ActionPerformer,
    journal: Journal,
    thread: Thread,
    action: Action,
    task: Task,
  ) {
    const { call_id, action_name } = action.call;
    if (this.comparison.isToRun(call_id)) {
      // An MCP server's list may have changed since the turn began, and with it the tool that has this name.
      const tools = await this.parts.agents.get(action.agent).tools(threadContext(journal.state, thread));
      if (!action.call.searches_tools && !tools.get(action_name)?.readOnly) return this.abandon();
      return real.perform(journal, thread, action, task);
    }
    const twin = this.comparison.matchOf(call_id);
    if (!twin) return this.stop();
    const isMember = this.parts.agents.get(action.agent).members.includes(action_name);
    if (isMember && twin.memberExecutionId) return real.perform(journal, thread, action, task);
    for (const event of recordedEvents(call_id, twin)) await journal.commit(event);
  }

  private abandon(): void {
    if (this.ended || this.comparison.hasDiverged) return;
    this.isAbandoned = true;
    void this.stop();
  }

  private async stop(): Promise<void> {
    await this.journal?.commit(({ thread }) =>
      thread && thread.stopRequestedBy === undefined ? stopRequested(thread, 'replay') : undefined,
    );
  }

  private result(): TurnRun {
    const { before, thread, time, completed, feedback, ofCase } = this.recorded;
    // A transcript names no agent, so its calls count as those of the one that takes its place.
    const callsBefore = callsIn(thread, this.read).map((call) =>
      call.agent === IMPORTED_AGENT ? { ...call, agent: this.agent } : call,
    );
    const sides = {
      before: { response: completed.response ?? '', calls: callsBefore },
      after: { response: this.ended?.reply ?? null, calls: callsIn(this.ended?.thread, this.read) },
    };
    return {
      conversation_id: before.id,
      turn_id: thread.turnId,
      case: ofCase && { line: ofCase.line, name: ofCase.name },
      time,
      agent: this.agent,
      input: shortText(thread.runs[0].input),
      feedback,
      ...this.comparison.verdict,
      expect: ofCase?.expect && checkExpectations(ofCase.expect, sides),
      sides,
      before: { usage: completed.usage, cost_usd: completed.cost_usd },
      after: this.spent,
      outlines: {
        before: outlineOf(thread, completed.response ?? '', this.read),
        after: outlineOf(this.ended?.thread, this.ended?.reply, this.read),
      },
    };
  }
}
