import { Injectable } from '@nestjs/common';
import { EventLog } from '@threadlog/event-log';
import { firstBytes, LIMITS } from '@threadlog/events';
import { messageOf } from '@threadlog/service';
import { Agents } from '../config/agents';
import type { Agent } from '../config/agents';
import { MOST_RETRIES } from '../config/schema';
import { contextOf } from '../core/context';
import { isGranted, mayDelegate } from '../core/grants';
import type { Conversation, Run, Thread } from '../core/state';
import { settleStep, stepIdOf } from '../core/steps';
import type { ModelReply, StepOutcome } from '../core/steps';
import { McpUnavailableError } from '../mcp/server';
import type { ModelAnswer, ModelRequest } from '../models/model';
import { withRetries } from '../models/retry';
import { checkOutput } from '../models/structured-output';
import { withDeadline } from './deadline';
import { engineId } from './identity';
import type { Journal } from './journal';
import type { Task } from './task';

/** Calls the model for one step, and records what came of it. */
@Injectable()
export class StepPerformer {
  constructor(
    private readonly agents: Agents,
    private readonly log: EventLog,
  ) {}

  async perform(journal: Journal, thread: Thread, run: Run, task: Task): Promise<void> {
    const agent = this.agents.get(run.agent);
    const ending = await withDeadline(
      this.ask(agent, journal.state, thread, run, task),
      task.controller,
      agent.modelTimeoutMs,
    );
    if ('cutShort' in ending && ending.cutShort === 'aborted') return;

    const failure = (reason: string, error: string) => ({
      failure: {
        reason,
        error: firstBytes(this.agents.redactError(error), LIMITS.errorBytes),
        partial_text: task.partialText || undefined,
      },
    });
    let outcome: StepOutcome;
    if ('value' in ending) outcome = { reply: ending.value };
    else if ('error' in ending && ending.error instanceof McpUnavailableError)
      outcome = failure('mcp_unavailable', ending.error.message);
    else if ('error' in ending)
      outcome = failure('model_error', `The model failed: ${messageOf(ending.error)}`);
    else
      outcome = failure(
        'timeout',
        `The model did not finish within modelTimeoutMs (${agent.modelTimeoutMs} ms).`,
      );

    const recorded = await journal.commit((state) =>
      settleStep(state, run, outcome, { engineId, now: Date.now(), rules: this.agents.rules }),
    );
    if (recorded) task.partialText = undefined;
  }

  private async ask(
    agent: Agent,
    state: Conversation,
    thread: Thread,
    run: Run,
    task: Task,
  ): Promise<ModelReply> {
    const { signal } = task.controller;
    const offered = [...(await agent.tools()).values()].filter(
      ({ name, execute }) => isGranted(thread, name) && (execute || mayDelegate(run, this.agents.rules)),
    );
    const request = {
      instructions: agent.instructions,
      messages: contextOf(state, thread, run, agent.contextLimit),
      tools: offered,
      outputSchema: agent.output?.inputSchema,
      signal,
    };
    const answer = await withRetries(
      (retries) => {
        // Higher for each try, and higher still for an engine that takes the step over.
        const attempt = (thread.claims - 1) * (MOST_RETRIES + 1) + retries + 1;
        const onDelta = agent.skipHistory
          ? () => {}
          : this.broadcaster(agent, { state, thread, run, attempt }, task);
        return agent.model.complete({ ...request, onDelta });
      },
      { maxRetries: agent.maxRetries, timeoutMs: agent.modelTimeoutMs, signal },
    );
    return this.replyOf(agent, answer);
  }

  /** Publishes the text of one try, from offset 0. */
  private broadcaster(
    { model }: Agent,
    { state, thread, run, attempt }: { state: Conversation; thread: Thread; run: Run; attempt: number },
    task: Task,
  ): ModelRequest['onDelta'] {
    const place = {
      conversation_id: state.id,
      turn_id: thread.turnId,
      execution_id: run.executionId,
      step_id: stepIdOf(run),
      agent: run.agent,
      provider: model.provider,
      model: model.name,
      after_version: state.version,
      attempt,
    };
    const offsets = { text: 0, reasoning: 0 };
    return (kind, text) => {
      if (task.controller.signal.aborted || text === '') return;
      const offset = offsets[kind];
      offsets[kind] += text.length;
      this.log.signals.publishDelta(state.userId ?? '', { ...place, kind, offset, text });
      if (kind === 'text') task.partialText = offset === 0 ? text : task.partialText + text;
    };
  }

  private async replyOf(agent: Agent, { metering, ...answer }: ModelAnswer): Promise<ModelReply> {
    const output =
      agent.output && answer.calls.length === 0 && (await checkOutput(answer.text, agent.output));
    return {
      provider: agent.model.provider,
      model: agent.model.name,
      ...answer,
      ...output,
      provider_calls: answer.provider_calls?.map((call) => ({
        ...call,
        output: call.output && firstBytes(this.agents.redact(call.output), LIMITS.inlineOutputBytes),
      })),
      skip_history: agent.skipHistory || undefined,
      cost_usd: agent.pricing?.({ usage: answer.usage, metering }) ?? null,
    };
  }
}
