import { hashOfToken, newCallbackToken } from '@threadlog/events';
import type { Ports } from './ports';
import type { Missions } from '../missions';
import { KEEP_ALL } from '@threadlog/redaction';
import { logText } from '@threadlog/log';
import { admit, argumentsToRun, awaitsAttempt, beginWaiting, settleAction } from '../core/actions';
import type { ToolOutcome } from '../core/actions';
import { termsOf } from '../core/approved-call';
import { contextOf, messagesWithin } from '../core/context/context';
import { idempotencyKeyOf } from '../core/idempotency-key';
import { threadCaller, threadContext, traceOfCall } from '../core/identity';
import { runOf } from '../core/state';
import type { Action, Thread } from '../core/state';
import { afterOnCall } from './call-hooks';
import { screen } from './screen';
import { StrayError } from '../tools/stray-errors';
import type { StrayErrors } from '../tools/stray-errors';
import type { Invocation, ToolOutput } from '../tools/tool';
import { withDeadline } from './deadline';
import type { Journal } from './journal';
import type { Journals } from './journals';
import type { LimitWaiter } from './limit-waiter';
import type { Task, ToolRun } from './task';
import { outcomeOfError, outcomeOfValue } from './tool-outcome';

/** Takes one call to its gate, its wait or its result. The tool runs only after its ActionStarted is in the log. */
export class ActionPerformer {
  constructor(
    private readonly ports: Ports,
    private readonly journals: Journals,
    private readonly missions: Missions,
    private readonly limits: LimitWaiter,
    private readonly strayErrors: StrayErrors,
  ) {}

  async perform(journal: Journal, thread: Thread, action: Action, task: Task): Promise<void> {
    const { controller } = task;
    const { agents, clock, engineId, ids, metrics } = this.ports;
    const { rules } = agents;
    const place = { state: journal.state, thread, action };
    const asked = await screen(agents, place, action, argumentsToRun(action), termsOf(action)?.arguments);
    const { screening, tool, input } = await afterOnCall(this.ports, place, asked);
    const redact = tool?.isVerbatim
      ? KEEP_ALL
      : await agents.redactFor(action.agent, threadContext(place.state, thread));
    if ('error' in screening) screening.error = redact(screening.error);
    const wait = tool?.wait;
    const callbackToken =
      wait?.kind === 'callback'
        ? newCallbackToken(journal.conversationId, (bytes) => ids.secret(bytes))
        : undefined;
    if (wait && 'arguments' in screening)
      screening.outside = { wait: wait.kind, callback_sha256: callbackToken && hashOfToken(callbackToken) };
    const admitted = await journal.commit((state) =>
      admit(state, action, screening, { engineId, now: clock.now(), rules }),
    );
    if (admitted?.type !== 'ActionStarted' || !tool?.execute) return;
    const { start } = journal.state.thread?.actions.get(action.call.call_id) ?? {};
    const started = { ...action, start, attempts: admitted.data.attempt };
    if (controller.signal.aborted || !awaitsAttempt(journal.state, started, engineId)) return;

    const began = clock.elapsed();
    const duration = () => Math.round(clock.elapsed() - began);
    if (tool.idempotent) task.idempotentCall = started;
    const toolRun: ToolRun = {
      ids: { conversation_id: journal.conversationId, turn_id: thread.turnId, call_id: action.call.call_id },
      timesOutAt: began + tool.timeoutMs,
      isIdempotent: tool.idempotent === true,
    };
    task.toolRun = toolRun;
    const { execute, timeoutMs, maxTimeoutMs = timeoutMs } = tool;
    const latestTimeout = began + maxTimeoutMs;
    let hasProgressed = false;
    const onProgress = () => {
      hasProgressed = true;
      toolRun.timesOutAt = Math.min(clock.elapsed() + timeoutMs, latestTimeout);
    };
    const extraMs = () => (hasProgressed ? toolRun.timesOutAt - clock.elapsed() : 0);
    const invocation = this.invocation(journal, thread, started, controller.signal, callbackToken);
    const running = this.strayErrors.runWatched(() => execute(input, { ...invocation, onProgress }));
    const ending = await withDeadline(running.outcome, { clock, controller, timeoutMs, extraMs });
    const duration_ms = duration();
    const label = 'cutShort' in ending ? ending.cutShort : 'value' in ending ? 'ok' : 'error';
    metrics.toolRan(tool.name, label, duration_ms / 1000);

    const record = async (outcome: ToolOutcome) => {
      const settled = { turnId: thread.turnId, started, outcome };
      const recorded = await this.commit(journal, (state) => settleAction(state, settled, engineId));
      toolRun.isStored = true;
      // Nothing refers to the bodies, and the conversation may have been erased meanwhile.
      if (!recorded && 'output' in outcome) await this.ports.log.bodies.eraseUnused(outcome);
    };
    const ended = (ms: number) => ({ ...place, action: started, redact, duration_ms: ms });
    const recordOutput = async (output: string | ToolOutput, ms: number) => {
      if (!wait) return record(await outcomeOfValue(this.ports, this.limits, ended(ms), output));
      const waiting = { ...wait, arguments: admitted.data.arguments };
      await this.commit(journal, (state) => beginWaiting(state, started, waiting, clock.now()));
      toolRun.isStored = true;
    };

    if ('value' in ending) return recordOutput(ending.value, duration_ms);
    if ('error' in ending) {
      await record(await outcomeOfError(this.ports, ended(duration_ms), ending.error));
      if (!(ending.error instanceof StrayError)) return;
      controller.abort();
    } else if (ending.cutShort === 'timeout') {
      const isAtLatest = toolRun.timesOutAt === latestTimeout;
      const limit = isAtLatest ? `${maxTimeoutMs} ms` : `${timeoutMs} ms without progress`;
      const error = `The tool timed out after ${limit}. It may or may not have taken effect.`;
      await record({ reason: 'timeout', error, duration_ms });
    }
    // A tool may ignore its signal and succeed after all.
    running.result
      .then(
        (output) => recordOutput(output, duration()),
        () => {},
      )
      .catch((error: unknown) => {
        this.ports.logger.warn(
          { conversation_id: journal.conversationId, turn_id: thread.turnId },
          logText(error),
        );
      });
  }

  /** A tool may outlive its runner, and the journal that it began with. */
  private commit(journal: Journal, decide: Parameters<Journal['commit']>[0]) {
    return this.journals.use(journal.conversationId, async (current) => {
      if (current !== journal) await this.limits.retry(() => current.refresh(journal.position.cursor));
      return current.commit(decide);
    });
  }

  private invocation(
    { state }: Journal,
    thread: Thread,
    action: Action,
    signal: AbortSignal,
    callbackToken?: string,
  ): Omit<Invocation, 'onProgress'> {
    const { call } = action;
    const context = {
      signal,
      callId: call.call_id,
      executionId: action.executionId,
      idempotencyKey: idempotencyKeyOf(state.id, thread.turnId, action),
      ...(callbackToken && { callbackToken }),
      ...threadContext(state, thread),
      ...traceOfCall(state, thread, call.call_id),
    };
    return {
      context,
      caller: threadCaller(state, thread),
      agent: action.agent,
      grantedTools: thread.grantedTools,
      missionChain: thread.missionChain,
      missions: this.missions,
      messages: () => messagesWithin(contextOf(state, thread, runOf(thread, action))),
    };
  }
}
