import { logText } from '@threadlog/log';
import type { Notes } from '@threadlog/log';
import type { Redact } from '@threadlog/redaction';
import { beginWaiting, isStillOpen, settleAction } from '../core/actions';
import type { ToolOutcome } from '../core/actions';
import { JOB_HAS_STARTED } from '../core/background-jobs';
import { fallAsleep } from '../core/durable-calls';
import type { Entry } from '../core/durable-calls';
import { idempotencyKeyOf } from '../core/idempotency-key';
import type { Action, Thread } from '../core/state';
import type { Missions } from '../missions';
import { DurableEntry } from '../tools/durable-entry';
import type { EntryParts, Suspension } from '../tools/durable-entry';
import { runWatched, StrayError } from '../tools/stray-errors';
import type { Tool, ToolOutput } from '../tools/tool';
import { Attachments, messageFiles } from './call-files';
import type { CallPlace } from './call-hooks';
import { withDeadline } from './deadline';
import type { Settled } from './deadline';
import { invocationOf } from './invocation';
import type { Journal } from './journal';
import type { Journals } from './journals';
import type { LimitWaiter } from './limit-waiter';
import type { Ports } from './ports';
import type { ProgressReports } from './progress-reports';
import type { Task, ToolRun } from './task';
import { outcomeOfError, outcomeOfValue } from './tool-outcome';

export interface CallParts {
  journals: Journals;
  missions: Missions;
  notes: Notes;
  limits: LimitWaiter;
  progress: ProgressReports;
}

interface Start {
  journal: Journal;
  thread: Thread;
  started: Action;
  task: Task;
  tool: Tool;
  redact: Redact;
  /** As the log has them. */
  arguments: unknown;
}

type Output = string | ToolOutput;

/** One start of a tool: runs it within its time, and records what comes of it. */
export class StartedCall {
  private readonly place: CallPlace;
  private readonly entry: Entry;
  private readonly began: number;
  /** A durable tool has used this much of its time before its sleeps. */
  private readonly earlierMs: number;
  private readonly toolRun: ToolRun;
  private durable?: DurableEntry;

  constructor(
    private readonly ports: Ports,
    private readonly parts: CallParts,
    private readonly start: Start,
  ) {
    const { journal, thread, started, tool } = start;
    this.place = { state: journal.state, thread, action: started };
    this.entry = { engineId: ports.engineId, turnId: thread.turnId, started };
    this.began = ports.clock.elapsed();
    this.earlierMs = started.durable?.ranMs ?? 0;
    this.toolRun = {
      ids: { conversation_id: journal.conversationId, turn_id: thread.turnId, call_id: started.call.call_id },
      timesOutAt: this.began + tool.timeoutMs - this.earlierMs,
      isSafeToCut: () => this.durable?.isSafeToCut ?? tool.idempotent,
    };
  }

  async run(execute: NonNullable<Tool['execute']>, input: unknown, callbackToken?: string): Promise<void> {
    const { journal, thread, started, task, tool, redact } = this.start;
    const { clock, log, agents } = this.ports;
    const { toolRun, entry } = this;
    const { controller } = task;
    const { signal } = controller;
    task.toolRun = toolRun;
    if (tool.idempotent && !tool.durable) task.idempotentCall = started;

    const idempotencyKey = idempotencyKeyOf(journal.conversationId, thread.turnId, started);
    const msUntilTimeout = () => toolRun.timesOutAt - clock.elapsed();
    const call = { entry, redact, state: () => journal.state, commit: this.commit };
    const isDraining = () => task.isDraining === true;
    const durable = tool.durable
      ? new DurableEntry({ ...call, clock, idempotencyKey, signal, isDraining, msUntilTimeout })
      : undefined;
    this.durable = durable;
    const attachments = new Attachments(call, log.bodies, this.parts.limits);
    const reporter = this.parts.progress.begin(call);
    let isExtended = false;
    const progress = (value: unknown) => {
      isExtended = tool.maxTimeoutMs !== undefined;
      if (isExtended) toolRun.timesOutAt = Math.min(clock.elapsed() + tool.timeoutMs, this.latestTimeout);
      reporter.report(value);
    };
    // Those are early forms of the result, and nothing may show that before the hook has passed it.
    const onPreliminary = agents.find(started.agent)?.hooks.onResult ? () => {} : progress;
    const files = messageFiles(thread, log.bodies);
    const means = {
      signal,
      idempotencyKey,
      callbackToken,
      files,
      progress,
      onPreliminary,
      attachments,
      durable,
    };
    const { missions, notes } = this.parts;
    const invocation = invocationOf(this.place, { ...means, missions, notes });

    const running = runWatched(() => execute(input, invocation).finally(() => attachments.allStored()));
    const returned = running.outcome.then((output) => ({ output }));
    const ending = await withDeadline(durable ? Promise.race([returned, durable.suspended]) : returned, {
      clock,
      controller,
      timeoutMs: tool.timeoutMs - this.earlierMs,
      extraMs: () => (isExtended ? msUntilTimeout() : 0),
    });
    durable?.close();
    try {
      if (await this.settle(ending)) this.keepLateResult(running.result);
    } finally {
      reporter.end();
    }
  }

  private get latestTimeout(): number {
    const { timeoutMs, maxTimeoutMs = timeoutMs } = this.start.tool;
    return this.began + maxTimeoutMs - this.earlierMs;
  }

  /** Says whether the tool may still be running. */
  private async settle(ending: Settled<{ output: Output } | Suspension>): Promise<boolean> {
    const { tool, task } = this.start;
    if ('value' in ending && !('output' in ending.value)) {
      await this.suspend(ending.value);
      return false;
    }
    const duration_ms = this.duration();
    const label = 'cutShort' in ending ? ending.cutShort : 'value' in ending ? 'ok' : 'error';
    this.ports.metrics.toolRan(tool.name, label, duration_ms / 1000);

    if ('value' in ending) {
      if ('output' in ending.value) await this.recordOutput(ending.value.output);
      return false;
    }
    if ('error' in ending) {
      await this.record(await outcomeOfError(this.ports, this.ended(), ending.error));
      if (!(ending.error instanceof StrayError)) return false;
      task.controller.abort();
    } else if (ending.cutShort === 'timeout') {
      const { timeoutMs, maxTimeoutMs = timeoutMs } = tool;
      const isAtLatest = maxTimeoutMs === timeoutMs || this.toolRun.timesOutAt === this.latestTimeout;
      const limit = isAtLatest ? `${maxTimeoutMs} ms` : `${timeoutMs} ms without progress`;
      const error = `The tool timed out after ${limit}. It may or may not have taken effect.`;
      await this.record({ reason: 'timeout', error, duration_ms });
    }
    return true;
  }

  private async suspend({ sleep }: Suspension): Promise<void> {
    if (!sleep) return;
    const ranMs = Math.round(sleep.idleSince - this.began);
    await this.commit((state) => fallAsleep(state, this.entry, sleep.step, ranMs));
  }

  /** A tool may ignore its signal and succeed after all. */
  private keepLateResult(result: Promise<Output>): void {
    const { conversation_id, turn_id } = this.toolRun.ids;
    result
      .then(
        (output) => this.recordOutput(output),
        () => {},
      )
      .catch((error: unknown) => this.ports.logger.warn({ conversation_id, turn_id }, logText(error)));
  }

  private duration(): number {
    return this.earlierMs + Math.round(this.ports.clock.elapsed() - this.began);
  }

  private ended() {
    return { ...this.place, redact: this.start.redact, duration_ms: this.duration() };
  }

  private async recordOutput(output: Output): Promise<void> {
    const { clock, engineId } = this.ports;
    const { started, tool } = this.start;
    const { wait } = tool;
    if (!wait) return this.record(await outcomeOfValue(this.ports, this.parts.limits, this.ended(), output));
    await this.commit((state) => {
      if (!tool.background)
        return beginWaiting(state, started, { ...wait, arguments: this.start.arguments }, clock.now());
      const job_expires_at = new Date(clock.now() + wait.ms).toISOString();
      const outcome = { output: JOB_HAS_STARTED, job_expires_at, duration_ms: this.duration() };
      return isStillOpen(state, started)
        ? settleAction(state, { ...this.entry, outcome }, engineId)
        : undefined;
    });
    this.toolRun.isStored = true;
  }

  private async record(outcome: ToolOutcome): Promise<void> {
    const { engineId, log } = this.ports;
    const recorded = await this.commit((state) => settleAction(state, { ...this.entry, outcome }, engineId));
    this.toolRun.isStored = true;
    // Nothing refers to the bodies, and the conversation may have been erased meanwhile.
    if (!recorded && 'output' in outcome) await log.bodies.eraseUnused(outcome);
  }

  /** A tool may outlive its runner, and the journal that it began with. */
  private readonly commit: EntryParts['commit'] = (decide) => {
    const { journal } = this.start;
    return this.parts.journals.use(journal.conversationId, async (current) => {
      if (current !== journal) await this.parts.limits.retry(() => current.refresh(journal.position.cursor));
      return current.commit(decide);
    });
  };
}
