import { firstBytes, LIMITS } from '@threadlog/events';
import type { Draft } from '@threadlog/events';
import { logText, LONGEST_TIMER_MS, messageOf } from '@threadlog/log';
import type { Ports } from './ports';
import { isStillOpen } from '../core/actions';
import { settleBrokenWork } from '../core/broken-work';
import type { CutCall } from '../core/drafts';
import { pausedUntil } from '../core/pause';
import { dueWork, isOwnedBy, needOf, nextEvent, onlyWaitsForModels, release, stepKey } from '../core/plan';
import type { Situation, Work } from '../core/plan';
import { isHeld, nextMessage } from '../core/state';
import type { Thread } from '../core/state';
import { msUntilOverdue } from '../core/time-limit';
import type { ActionPerformer } from './action-performer';
import { claimOf } from './claim';
import type { Journal } from './journal';
import type { Peers } from './peers';
import type { Roster } from './roster';
import type { Slots } from './slots';
import type { StepPerformer } from './step-performer';
import type { StepWaits } from './step-waits';
import { cutCallOf } from './task';
import type { Task, ToolRun } from './task';

export interface RunnerParts extends Ports {
  slots: Slots;
  steps: StepPerformer;
  waits: StepWaits;
  actions: Pick<ActionPerformer, 'perform'>;
  peers: Peers;
  roster: Roster;
}

/** The loop: appends what the core decides and starts the work that it names, until the conversation rests. */
export class ConversationRunner {
  private readonly tasks = new Map<string, Task>();
  /** The thread that the slot has been used for. */
  private slotTurnId?: string;
  private mode: 'running' | 'draining' = 'running';
  /** By step key, what is known of steps that were aborted. */
  private readonly abortedSteps = new Map<string, CutCall>();
  private failure?: { error: unknown };
  private wake = () => {};

  constructor(
    private readonly journal: Journal,
    private readonly parts: RunnerParts,
    private silentEngine?: string,
  ) {}

  /** A wait for a slot or a provider may be long, so the loop ends for it, and leaves only its place in the queue. */
  async run(): Promise<'rests' | 'waits'> {
    this.journal.onChange = this.poke;
    try {
      for (;;) {
        if (this.failure) throw this.failure.error;
        this.dropWhatIsOutdated();
        // Nothing is awaited between this look and the wait, so no change can be missed.
        if (nextEvent(this.journal.state, this.situation())) {
          await this.appendNext();
          continue;
        }
        this.startDueWork();
        const isIdle = this.tasks.size === 0;
        if (isIdle && !this.hasWorkHere()) break;
        if (isIdle && this.waitsForModels) {
          this.parts.slots.leave(this.journal.conversationId);
          return 'waits';
        }
        if (!isIdle || this.hasSlot) await this.nextChange();
        else {
          this.askForSlot();
          if (!this.hasSlot) return 'waits';
        }
      }
      const { engineId, agents } = this.parts;
      if (this.mode === 'draining')
        await this.journal.commit((state) => release(state, engineId, agents.rules));
      return 'rests';
    } finally {
      this.journal.onChange = undefined;
      this.abort();
    }
  }

  get toolRuns(): ToolRun[] {
    return [...this.tasks.values()].flatMap(({ toolRun }) => toolRun ?? []);
  }

  get waitsForModels(): boolean {
    const { thread } = this.journal.state;
    return thread !== undefined && onlyWaitsForModels(thread, this.situation());
  }

  private get hasSlot(): boolean {
    return this.parts.slots.holds(this.journal.conversationId);
  }

  /** Makes the loop look again. `silentEngine` has just been found not to answer. */
  attend(silentEngine?: string): void {
    this.silentEngine = silentEngine ?? this.silentEngine;
    this.poke();
  }

  private readonly isUnderWay = (key: string): boolean => this.tasks.has(key);

  private readonly poke = (): void => this.wake();

  /** Starts nothing more. Model calls end at once, since another engine can safely repeat them. */
  drain(): void {
    this.mode = 'draining';
    for (const task of this.tasks.values()) task.isDraining = true;
    this.abort((task) => task.kind === 'step');
    this.poke();
  }

  abort(which: (task: Task) => boolean = () => true): void {
    for (const task of this.tasks.values()) if (which(task)) task.controller.abort();
  }

  /** Resolves when something has happened, a run is out of time, or a call's wait is over. */
  private nextChange(): Promise<void> {
    const { state } = this.journal;
    const { engineId, agents, clock } = this.parts;
    const { thread } = state;
    const now = clock.now();
    const ms =
      thread && isOwnedBy(state, engineId) && !isHeld(state)
        ? Math.min(msUntilOverdue(thread, agents.rules, now), pausedUntil(thread) - now)
        : Infinity;
    const cancelTimer = ms <= LONGEST_TIMER_MS ? clock.after(ms, this.poke) : undefined;
    return new Promise((resolve) => {
      this.wake = () => {
        cancelTimer?.();
        resolve();
      };
    });
  }

  private dropWhatIsOutdated(): void {
    if (this.journal.state.thread?.owner !== this.silentEngine) this.silentEngine = undefined;
    this.abortLostWork();
    this.yieldSlotBetweenThreads();
    this.parts.waits.follow(this.journal.state);
  }

  private startDueWork(): void {
    const { engineId, agents } = this.parts;
    const { state } = this.journal;
    const { thread } = state;
    if (this.mode !== 'running' || !this.hasSlot || !thread || !isOwnedBy(state, engineId) || isHeld(state))
      return;
    for (const work of dueWork(thread, agents.rules, this.isUnderWay)) this.start(thread, work);
  }

  private hasWorkHere(): boolean {
    const { engineId, agents, clock } = this.parts;
    const { state } = this.journal;
    const owner = state.thread?.owner;
    const isOthers = owner !== undefined && ![engineId, this.silentEngine].includes(owner);
    return this.takesWork && !isOthers && needOf(state, agents.rules, clock.now()).kind === 'engine';
  }

  private get takesWork(): boolean {
    return this.mode === 'running' && !this.parts.roster.leavesConversation(this.journal.state);
  }

  private abortLostWork(): void {
    const { state } = this.journal;
    if (isOwnedBy(state, this.parts.engineId)) return;
    this.abort(({ idempotentCall }) => !idempotentCall || !isStillOpen(state, idempotentCall));
  }

  /** A run that is out of time has its calls closed, or is ended, while they or its step are still under way. */
  private abortTimedOutWork({ type, data }: Draft): void {
    if (type !== 'ActionFailed' || data.reason !== 'timeout') return;
    this.tasks.get(data.call_id)?.controller.abort();
    const member = this.journal.state.thread?.actions.get(data.call_id)?.memberExecutionId;
    this.abort((task) => task.executionId === member);
  }

  /** A slot is for one thread, or a conversation with a long queue would keep it from every other user. */
  private yieldSlotBetweenThreads(): void {
    if (!this.hasSlot) return;
    const { conversationId, state } = this.journal;
    this.slotTurnId ??= state.thread?.turnId;
    if (this.slotTurnId === state.thread?.turnId) return;
    if (!state.thread && nextMessage(state) && this.mode === 'running') return this.askForSlot();
    this.slotTurnId = undefined;
    this.parts.slots.leave(conversationId);
  }

  private async appendNext(): Promise<void> {
    const appended = await this.journal.commit((state) => nextEvent(state, this.situation()));
    if (!appended) return;
    this.abortTimedOutWork(appended);
    this.note(appended);
  }

  private situation(): Situation {
    const { engineId, agents, clock } = this.parts;
    const mayClaim = this.hasSlot && this.takesWork;
    return {
      engineId,
      rules: agents.rules,
      now: clock.now(),
      mayClaim,
      silentEngine: this.silentEngine,
      writtenBy: (run) => cutCallOf(this.tasks.get(stepKey(run))) ?? this.abortedSteps.get(stepKey(run)),
      isUnderWay: this.isUnderWay,
      hasTurn: (run) => this.parts.waits.hasTurn(this.journal.conversationId, run),
    };
  }

  private note({ type, turnid, data }: Draft): void {
    const ids = { conversation_id: this.journal.conversationId, turn_id: turnid };
    if (type === 'ThreadStarted' || type === 'ThreadResumed') this.abortedSteps.clear();
    if (type === 'ThreadResumed' && data.taken_over_from) {
      this.parts.metrics.tookOver();
      this.parts.logger.warn(
        { ...ids, engine_id: data.taken_over_from },
        'Took a thread over from a silent engine',
      );
    }
  }

  private start(thread: Thread, work: Work): void {
    const { executionId } = work.kind === 'step' ? work.run : work.action;
    const task: Task = { kind: work.kind, executionId, controller: new AbortController() };
    this.tasks.set(work.key, task);
    const performed =
      work.kind === 'step'
        ? this.parts.steps.perform(this.journal, thread, work.run, task)
        : this.parts.actions.perform(this.journal, thread, work.action, task);
    void performed
      .catch((error: unknown) => this.giveUp(thread, work, error))
      .catch((error: unknown) => (this.failure = { error }))
      .then(() => {
        const cutCall = cutCallOf(task);
        if (cutCall) this.abortedSteps.set(work.key, cutCall);
        this.tasks.delete(work.key);
        this.poke();
      });
  }

  private async giveUp(thread: Thread, work: Work, error: unknown): Promise<void> {
    const { logger, agents } = this.parts;
    const cause = firstBytes(agents.redactError(messageOf(error)), LIMITS.errorBytes);
    await this.journal.commit((state) => settleBrokenWork(state, work, cause, this.situation()));
    const ids = { conversation_id: this.journal.conversationId, turn_id: thread.turnId };
    logger.error(ids, `The outcome of a step or call could not be stored: ${logText(error)}`);
  }

  private askForSlot(): void {
    const { conversationId, state, footprint } = this.journal;
    this.slotTurnId = undefined;
    this.parts.slots.ask(conversationId, claimOf(state, footprint), state.thread?.takeovers ?? 0);
  }
}
