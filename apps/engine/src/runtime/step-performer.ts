import { Injectable } from '@nestjs/common';
import { EventLog } from '@threadlog/event-log';
import type { Delta } from '@threadlog/event-log';
import { LIMITS } from '@threadlog/events';
import { messageOf } from '@threadlog/service';
import { Agents } from '../config/agents';
import type { Agent } from '../config/agents';
import { contextOf } from '../core/context';
import { isGranted, mayDelegate } from '../core/grants';
import type { Conversation, Run, Thread } from '../core/state';
import { settleStep, stepIdOf } from '../core/steps';
import type { ModelReply, StepOutcome } from '../core/steps';
import { checkOutput } from '../models/structured-output';
import { withDeadline } from './deadline';
import { Identity } from './identity';
import type { Journal } from './journal';
import type { Task } from './task';

/** Calls the model for one step, and records what came of it. */
@Injectable()
export class StepPerformer {
  constructor(
    private readonly agents: Agents,
    private readonly log: EventLog,
    private readonly identity: Identity,
  ) {}

  async perform(journal: Journal, thread: Thread, run: Run, task: Task): Promise<void> {
    const agent = this.agents.get(run.agent);
    const ending = await withDeadline(
      this.ask(agent, journal.state, thread, run, task),
      task.controller,
      agent.timeoutMs,
    );
    if ('cutShort' in ending && ending.cutShort === 'aborted') return;

    const failure = (reason: string, error: string) => ({
      failure: { reason, error, partial_text: task.partialText || undefined },
    });
    let outcome: StepOutcome;
    if ('value' in ending) outcome = { reply: ending.value };
    else if ('error' in ending)
      outcome = failure('model_error', `The model failed: ${messageOf(ending.error)}`);
    else
      outcome = failure('timeout', `The model did not finish within modelTimeoutMs (${agent.timeoutMs} ms).`);

    const { engineId } = this.identity;
    const recorded = await journal.commit((state) =>
      settleStep(state, run, outcome, { engineId, now: Date.now() }),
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
    const place = {
      conversation_id: state.id,
      turn_id: thread.turnId,
      execution_id: run.executionId,
      step_id: stepIdOf(run),
      agent: run.agent,
      provider: agent.model.provider,
      model: agent.model.name,
      after_version: state.version,
      attempt: thread.claims,
    };
    const offsets = { text: 0, reasoning: 0 };
    const onDelta = (kind: Delta['kind'], text: string) => {
      if (signal.aborted || text === '') return;
      if (offsets.text + offsets.reasoning + text.length > LIMITS.modelReplyBytes) {
        throw new Error(`its reply is over the limit of ${LIMITS.modelReplyBytes} bytes.`);
      }
      const offset = offsets[kind];
      offsets[kind] += text.length;
      if (agent.skipHistory) return;
      this.log.signals.publishDelta(state.userId ?? '', { ...place, kind, offset, text });
      if (kind === 'text' && !run.parentCallId) task.partialText = (task.partialText ?? '') + text;
    };
    const messages = contextOf(state, thread, run, agent.contextLimit);
    const answer = await agent.model.complete({
      instructions: agent.instructions,
      messages,
      tools: offered,
      signal,
      onDelta,
    });
    const output =
      agent.output && answer.calls.length === 0 && (await checkOutput(answer.text, agent.output));
    return {
      provider: place.provider,
      model: place.model,
      ...answer,
      ...output,
      skip_history: agent.skipHistory || undefined,
    };
  }
}
