import type { Draft } from '@threadlog/events';
import type { Logger } from '@threadlog/service';
import { dueWork, isOwnedBy, needOf, nextEvent, release } from '../core/plan';
import type { Situation, Work } from '../core/plan';
import type { Rules } from '../core/rules';
import type { Thread } from '../core/state';
import type { ActionPerformer } from './action-performer';
import type { Journal } from './journal';
import { takeovers } from './metrics';
import type { Slots } from './slots';
import type { StepPerformer } from './step-performer';
import type { Task } from './task';

export interface RunnerParts {
  engineId: string;
  rules: Rules;
  slots: Slots;
  steps: StepPerformer;
  actions: ActionPerformer;
  logger: Logger;
  /** Whether an engine still fails to answer. */
  isStillSilent: (engineId: string) => Promise<boolean>;
}

/** The loop: appends what the core decides and starts the work that it names, until the conversation rests. */
export class ConversationRunner {
  private readonly tasks = new Map<string, Task>();
  private slot: 'none' | 'requested' | (() => void) = 'none';
  private mode: 'running' | 'draining' | 'ended' = 'running';
  private partialText?: string;
  private failure?: { error: unknown };
  private isDirty = false;
  private wake = () => {};

  constructor(
    private readonly journal: Journal,
    private readonly parts: RunnerParts,
    private silentEngine?: string,
  ) {}

  async run(): Promise<void> {
    this.journal.onChange = this.poke;
    try {
      while (await this.advance()) {
        if (!this.isDirty) await new Promise<void>((resolve) => (this.wake = resolve));
      }
      const { engineId, rules } = this.parts;
      if (this.mode === 'draining') await this.journal.commit((state) => release(state, engineId, rules));
    } finally {
      this.mode = 'ended';
      this.journal.onChange = undefined;
      this.abort();
      if (typeof this.slot === 'function') this.slot();
    }
  }

  /** Makes the loop look again, because the log or the time has moved. */
  readonly poke = (): void => {
    this.isDirty = true;
    this.wake();
  };

  /** Starts nothing more. Model calls end at once, since another engine can safely repeat them. */
  drain(): void {
    this.mode = 'draining';
    this.abort((task) => task.kind === 'step');
    this.poke();
  }

  abort(which: (task: Task) => boolean = () => true): void {
    for (const task of this.tasks.values()) if (which(task)) task.controller.abort();
  }

  /** Returns whether there is anything left to wait for. */
  private async advance(): Promise<boolean> {
    const { engineId, rules } = this.parts;
    do {
      this.isDirty = false;
      if (this.failure) throw this.failure.error;
      if (!isOwnedBy(this.journal.state, engineId)) this.abort();
    } while (await this.appendNext());

    const { state } = this.journal;
    if (this.mode !== 'running') return this.tasks.size > 0;
    const { thread } = state;
    if (typeof this.slot === 'function' && thread && isOwnedBy(state, engineId)) {
      for (const work of dueWork(thread, rules)) if (!this.tasks.has(work.key)) this.start(thread, work);
    }
    if (this.tasks.size > 0) return true;

    const isOthers = thread?.owner !== undefined && ![engineId, this.silentEngine].includes(thread.owner);
    if (isOthers || needOf(state, rules, Date.now()).kind !== 'engine') return false;
    if (this.slot === 'none') void this.acquireSlot();
    return true;
  }

  private async appendNext(): Promise<boolean> {
    if (!nextEvent(this.journal.state, this.situation())) return false;
    const appended = await this.journal.commit((state) => nextEvent(state, this.situation()));
    if (appended) this.note(appended);
    return true;
  }

  private situation(): Situation {
    const { engineId, rules } = this.parts;
    const mayClaim = typeof this.slot === 'function' && this.mode === 'running';
    const streaming = [...this.tasks.values()].find((task) => task.partialText);
    const partialText = streaming?.partialText ?? this.partialText;
    const isUnderWay = (key: string) => this.tasks.has(key);
    return {
      engineId,
      rules,
      now: Date.now(),
      mayClaim,
      silentEngine: this.silentEngine,
      partialText,
      isUnderWay,
    };
  }

  private note({ type, turnid, data }: Draft): void {
    const ids = { conversation_id: this.journal.conversationId, turn_id: turnid };
    if (type === 'ThreadStarted' || type === 'ThreadResumed') {
      this.partialText = undefined;
      this.silentEngine = undefined;
    }
    if (type === 'ThreadResumed' && data.taken_over_from) {
      takeovers.inc();
      this.parts.logger.warn(
        { ...ids, engine_id: data.taken_over_from },
        'Took a thread over from a silent engine',
      );
    }
  }

  private start(thread: Thread, work: Work): void {
    const task: Task = { kind: work.kind, controller: new AbortController() };
    this.tasks.set(work.key, task);
    const performed =
      work.kind === 'step'
        ? this.parts.steps.perform(this.journal, thread, work.run, task)
        : this.parts.actions.perform(this.journal, thread, work.action, task);
    void performed
      .catch((error: unknown) => (this.failure = { error }))
      .then(() => {
        this.partialText = task.partialText ?? this.partialText;
        this.tasks.delete(work.key);
        this.poke();
      });
  }

  private async acquireSlot(): Promise<void> {
    this.slot = 'requested';
    const releaseSlot = await this.parts.slots.acquire(this.journal.state.thread?.takeovers ?? 0);
    // The wait may have been long enough for a frozen engine to come back.
    if (this.silentEngine && !(await this.parts.isStillSilent(this.silentEngine)))
      this.silentEngine = undefined;
    if (this.mode === 'ended') return releaseSlot();
    this.slot = releaseSlot;
    this.poke();
  }
}
