import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate } from 'node:timers/promises';
import { minBy, pull } from 'es-toolkit/array';
import { isUsableName, LIMITS, millisecondsOf, NAME_RULE } from '@threadlog/events';
import type { Draft } from '@threadlog/events';
import { LONGEST_TIMER_MS } from '@threadlog/log';
import type { Clock } from '@threadlog/log';
import type { Redact } from '@threadlog/redaction';
import type { StepContext } from '@threadlog/sdk';
import {
  admitStep,
  beginSleep,
  durableIn,
  endSleep,
  mayGoOn,
  settleToolStep,
  stepIn,
} from '../core/durable-calls';
import type { Entry } from '../core/durable-calls';
import { keyOfToolStep } from '../core/idempotency-key';
import type { Conversation, ToolStepEnd } from '../core/state';
import { isSleepName, sleepName } from '../core/tool-steps';
import { YEAR_MS } from './options';
import { endingOfStep, valueOfStep } from './step-values';

/** A sleep that has lost a race is still open, and the tool may be busy outside a step. It gets this long to show that. */
const GRACE_MS = 1000;

export interface EntryParts {
  entry: Entry;
  clock: Clock;
  redact: Redact;
  idempotencyKey: string;
  /** Aborted when the call is closed, or the thread is lost. */
  signal: AbortSignal;
  state(): Conversation;
  commit(decide: (state: Conversation) => Draft | undefined): Promise<Draft | undefined>;
  isDraining(): boolean;
  msUntilTimeout(): number;
}

/** The tool is left where it stands, and entered again later. Without `sleep`, that is as soon as an engine may. */
export interface Suspension {
  sleep?: { step: string; idleSince: number };
}

interface Delivery {
  end: ToolStepEnd;
  deliver: (end: ToolStepEnd) => void;
}

interface OpenSleep {
  until: number;
  wake: () => void;
  /** Set once it has a timer. */
  cancel?: () => void;
}

const runningStep = new AsyncLocalStorage<{ of: DurableEntry; name: string }>();

/**
 * One run of a durable tool from its top. The tool gets each step's end from the log, one at a time and in the log's
 * order, so its races and parallel branches go the same way on every entry. What may not go on is never settled:
 * an error would run the tool's `catch` blocks for a call that another engine is continuing.
 */
export class DurableEntry {
  /** Rejects if the log cannot take an event. */
  readonly suspended: Promise<Suspension>;
  private readonly controller = new AbortController();
  private readonly names = new Set<string>();
  private readonly ready: Delivery[] = [];
  private readonly sleeps = new Map<string, OpenSleep>();
  private sleepCount = 0;
  private busy = 0;
  private riskySteps = 0;
  /** The tool has asked for a sleep since it was last given anything. */
  private hasJustSlept = false;
  /** It has asked for a step that this engine may not start. */
  private isBlocked = false;
  private phase: 'open' | 'suspended' | 'closed' = 'open';
  private isLooking = false;
  private cancelGrace?: () => void;
  private suspend: (suspension: Suspension) => void = () => {};
  private breakDown: (error: unknown) => void = () => {};

  constructor(private readonly parts: EntryParts) {
    this.suspended = new Promise((resolve, reject) => ([this.suspend, this.breakDown] = [resolve, reject]));
    parts.signal.addEventListener('abort', () => {
      // A sleep gives the thread up, which the tool must not take for a stop.
      if (this.phase !== 'suspended') this.controller.abort(parts.signal.reason);
      this.close();
    });
  }

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  /** Whether another engine could go on from here with no outcome unknown. */
  get isSafeToCut(): boolean {
    return this.riskySteps === 0;
  }

  /** The step from within which the tool is calling. */
  get currentStep(): string | undefined {
    const store = runningStep.getStore();
    return store?.of === this ? store.name : undefined;
  }

  step(name: string, run: (step: StepContext) => unknown, { idempotent = false } = {}): Promise<unknown> {
    if (typeof name !== 'string' || !isUsableName(name) || isSleepName(name) || typeof run !== 'function')
      throw new TypeError(
        `ctx.step takes a name and a function. A name has ${NAME_RULE}, and is not sleep#….`,
      );
    this.claim(name);
    const value = this.endOf(name, () => this.runStep(name, run, idempotent)).then(valueOfStep);
    // A tool may start several steps, and await one only after it has failed.
    value.catch(() => {});
    return value;
  }

  async sleep(duration: number | string): Promise<void> {
    const ms = millisecondsOf(duration, 'ctx.sleep');
    if (ms > YEAR_MS) throw new RangeError('ctx.sleep takes at most a year.');
    if (this.currentStep !== undefined) throw new Error('ctx.sleep cannot be called within a step.');
    this.sleepCount++;
    const name = sleepName(this.sleepCount);
    this.claim(name);
    this.hasJustSlept = true;
    await new Promise<ToolStepEnd>((deliver) => {
      if (!this.isSettled(name, deliver)) void this.awaitSleep(name, Math.max(0, ms), deliver);
    });
  }

  /** The tool is not suspended while this is under way. */
  async during<T>(work: Promise<T>): Promise<T> {
    this.busy++;
    this.cancelGrace?.();
    try {
      return await work;
    } finally {
      this.busy--;
      this.lookSoon();
    }
  }

  /** Steps that are running still get their end into the log. */
  close(phase: 'suspended' | 'closed' = 'closed'): void {
    if (this.phase === 'open') this.phase = phase;
    this.cancelGrace?.();
    for (const { cancel } of this.sleeps.values()) cancel?.();
  }

  private claim(name: string): void {
    if (this.names.has(name))
      throw new Error(`The call already has a step named ${JSON.stringify(name)}. Give each its own name.`);
    // Names that differ on each entry would otherwise pile up in the log.
    const { steps } = durableIn(this.parts.state(), this.parts.entry);
    if (this.names.size >= LIMITS.toolSteps || (steps.size >= LIMITS.toolSteps && !steps.has(name)))
      throw new RangeError(`A call may have at most ${LIMITS.toolSteps} steps and sleeps.`);
    this.names.add(name);
  }

  /** Whether nothing is to be done for the step: the log has its end, or the tool is not to go on. */
  private isSettled(name: string, deliver: Delivery['deliver']): boolean {
    if (this.phase !== 'open') return true;
    const { end } = stepIn(this.parts.state(), this.parts.entry, name) ?? {};
    if (!end) return false;
    this.ready.push({ end, deliver });
    this.lookSoon();
    return true;
  }

  private endOf(name: string, produce: () => Promise<unknown>): Promise<ToolStepEnd> {
    return new Promise((deliver) => {
      if (!this.isSettled(name, deliver)) void this.produce(name, produce, deliver);
    });
  }

  private async produce(
    name: string,
    work: () => Promise<unknown>,
    deliver: Delivery['deliver'],
  ): Promise<void> {
    const produced = async () => {
      await work();
      if (!this.isSettled(name, deliver)) this.isBlocked = true;
    };
    await this.during(produced()).catch(this.breakDown);
  }

  private async runStep(
    name: string,
    run: (step: StepContext) => unknown,
    idempotent: boolean,
  ): Promise<void> {
    const { entry, clock, redact } = this.parts;
    // A step within a step is part of one that the drain waits for.
    if (this.parts.isDraining() && this.currentStep === undefined) return;
    const risk = idempotent ? 0 : 1;
    this.riskySteps += risk;
    try {
      const admitted = await this.parts.commit((state) => admitStep(state, entry, name, idempotent));
      if (admitted?.type !== 'ToolStepStarted' || this.signal.aborted || !mayGoOn(this.parts.state(), entry))
        return;
      const began = clock.elapsed();
      const context = { idempotencyKey: keyOfToolStep(this.parts.idempotencyKey, name), signal: this.signal };
      const ending = await endingOfStep(() => runningStep.run({ of: this, name }, run, context), redact);
      // An error that the abort has caused says nothing of the step's effect.
      if ('error' in ending && this.signal.aborted) return;
      const timed = { ...ending, duration_ms: Math.round(clock.elapsed() - began) };
      await this.parts.commit((state) => settleToolStep(state, entry, name, timed));
    } finally {
      this.riskySteps -= risk;
    }
  }

  private async awaitSleep(name: string, ms: number, deliver: Delivery['deliver']): Promise<void> {
    const { entry, clock } = this.parts;
    const wake = () => {
      this.sleeps.delete(name);
      const ended = () => this.parts.commit((state) => endSleep(state, entry, name, clock.now()));
      void this.produce(name, ended, deliver);
    };
    const begun = async () => {
      await this.parts.commit((state) => beginSleep(state, entry, name, clock.now() + ms));
      const until = stepIn(this.parts.state(), entry, name)?.sleepsUntil;
      if (until === undefined) this.isBlocked = true;
      else this.sleeps.set(name, { until, wake });
    };
    await this.during(begun()).catch(this.breakDown);
  }

  /** After all that the tool can do without waiting. */
  private lookSoon(): void {
    this.cancelGrace?.();
    if (this.isLooking) return;
    this.isLooking = true;
    void setImmediate().then(() => {
      this.isLooking = false;
      if (this.phase === 'open') this.deliverOrSuspend();
    });
  }

  private deliverOrSuspend(): void {
    const { clock } = this.parts;
    const next = minBy(this.ready, ({ end }) => end.version);
    if (next) {
      pull(this.ready, [next]);
      this.hasJustSlept = false;
      next.deliver(next.end);
      return this.lookSoon();
    }
    const isIdle = this.busy === 0;
    if (isIdle && this.isBlocked) return this.leave({});
    const [step] = minBy([...this.sleeps], ([, { until }]) => until) ?? [];
    if (step === undefined) return;
    const sleep = { step, idleSince: clock.elapsed() };
    const fallAsleep = () => this.leave({ sleep });
    // However short the sleep, so that whether the tool is entered again does not depend on the log's speed.
    if (isIdle && this.hasJustSlept) return fallAsleep();
    this.setAlarms();
    if (isIdle)
      this.cancelGrace = clock.after(Math.min(GRACE_MS, this.parts.msUntilTimeout() / 2), fallAsleep);
  }

  /** For sleeps that may end while the tool is busy with something else. */
  private setAlarms(): void {
    const { clock } = this.parts;
    for (const sleep of this.sleeps.values()) {
      const leftMs = sleep.until - clock.now();
      if (leftMs <= LONGEST_TIMER_MS) sleep.cancel ??= clock.after(leftMs, sleep.wake);
    }
  }

  private leave(suspension: Suspension): void {
    this.close('suspended');
    this.suspend(suspension);
  }
}
