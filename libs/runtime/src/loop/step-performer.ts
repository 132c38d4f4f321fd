import { once } from 'es-toolkit/function';
import { messageOf } from '@threadlog/log';
import { firstBytes, LIMITS } from '@threadlog/events';
import type { Ports } from './ports';
import type { Agent, PricedModel } from '../agents/agents';
import { InstructionsError } from '../agents/instructions';
import type { InstructionsPart } from '../agents/instructions';
import { contextOf, serves } from '../core/context/context';
import { UNSUPPORTED_FILE } from '../core/context/withheld';
import { cutStep, stepIdOf } from '../core/drafts';
import type { RunFailure } from '../core/drafts';
import { isGranted, mayDelegate } from '../core/grants';
import { fingerprintOf } from '../core/idempotency-key';
import { ownerIn, threadContext } from '../core/identity';
import { windowKey } from '../core/state';
import type { Conversation, Run, Thread } from '../core/state';
import { settleStep } from '../core/steps';
import type { StepOutcome } from '../core/steps';
import { McpUnavailableError } from '../mcp/server';
import type { Model } from '../models/model';
import { FileRefusedError, ModelError } from '../models/model-error';
import { demandOf } from '../models/structured-output';
import { toolsOfRun } from '../tools/client-tools';
import { publicErrorOf } from '../tools/public-error';
import { sendersSchema } from '../tools/senders-schema';
import type { Tool } from '../tools/tool';
import type { Broadcasts } from './broadcast';
import { controllerWithin, withDeadline } from './deadline';
import type { Settled } from './deadline';
import { FileCache } from './file-cache';
import { InstructionsRecord } from './instructions-record';
import type { Journal } from './journal';
import { judgeAnswer } from './judge-answer';
import type { LimitWaiter } from './limit-waiter';
import type { ModelRetries } from './model-retries';
import type { StepBill } from './step-bill';
import { StepCall } from './step-call';
import type { Obtained } from './step-call';
import { askInTurn } from './step-round';
import type { StepWaits } from './step-waits';
import type { Task } from './task';
import type { Budgets } from './user-budgets';

/** `mayPass` marks a reply without an answer, where another model may give one. */
type Outcome = StepOutcome & { mayPass?: boolean };

interface PreparedStep {
  conversationId: string;
  run: Run;
  agent: Agent;
  call: StepCall;
  tools: () => Promise<Tool[]>;
  instructions: () => Promise<InstructionsPart[]>;
  warn: (message: string) => void;
}

/** Asks an agent's models for one step, and records what came of it. */
export class StepPerformer {
  private readonly files: FileCache;
  private readonly instructions: InstructionsRecord;

  constructor(
    private readonly ports: Ports,
    private readonly budgets: Budgets,
    private readonly broadcasts: Broadcasts,
    private readonly waits: StepWaits,
    limits: LimitWaiter,
  ) {
    this.files = new FileCache(ports);
    this.instructions = new InstructionsRecord(ports, limits);
  }

  async perform(journal: Journal, thread: Thread, run: Run, task: Task): Promise<void> {
    try {
      const outcome = await this.outcomeWithinBudget(journal, thread, run, task);
      if (!outcome) return;
      const recorded = await journal.commit((current) =>
        settleStep(current, run, outcome, {
          engineId: this.ports.engineId,
          now: this.ports.clock.now(),
          rules: this.ports.agents.rules,
        }),
      );
      if (recorded) task.written = undefined;
    } finally {
      this.broadcasts.end(task);
    }
  }

  /** Undefined if the step was aborted. */
  private async outcomeWithinBudget(journal: Journal, thread: Thread, run: Run, task: Task) {
    const step = this.prepare(journal, thread, run, task);
    const { signal } = task.controller;
    const due = { stepId: stepIdOf(run), ceilingUsd: () => this.ceilingOf(step, signal), signal };
    const admission = await this.budgets.admit(ownerIn(journal.state), due);
    if ('failure' in admission) return admission;
    try {
      const outcome = signal.aborted ? undefined : await this.askModels(step, task);
      if (!outcome || !('reply' in outcome)) return outcome;
      const instructions = await this.instructions.keep(await step.instructions(), journal.state);
      return { reply: { ...outcome.reply, instructions } };
    } finally {
      // Before the step is stored, so that a crash between the two cannot leave a stored step uncounted.
      await admission.settle(step.call.bill);
    }
  }

  private prepare(journal: Journal, thread: Thread, run: Run, task: Task): PreparedStep {
    const { state } = journal;
    const { agents, clock } = this.ports;
    const agent = agents.get(run.agent);
    const warn = (message: string) =>
      this.ports.logger.warn({ conversation_id: state.id, turn_id: thread.turnId }, message);
    const startTry = agent.skipHistory ? () => () => {} : this.broadcasts.begin({ state, thread, run }, task);
    let context = contextOf(state, thread, run, agent.compact);
    const ofSender = run.parentCallId ? undefined : thread.message?.output_schema;
    const output = ofSender ? sendersSchema(ofSender) : agent.output;
    const instructions = once(async () => [
      ...(await agent.instructions(threadContext(state, thread))),
      ...(output ? [{ text: demandOf(output), isShared: !ofSender }] : []),
    ]);
    const call = new StepCall({
      clock,
      agent,
      contextFor: async (limit) => {
        if (!serves(context, limit)) {
          context = contextOf(await journal.recall(), thread, run, agent.compact);
          task.controller.signal.throwIfAborted();
        }
        return context;
      },
      windowOf: (model) => state.windows.get(windowKey(run.agent, model.name)),
      instructions: async () => (await instructions()).map(({ text }) => text).join('\n\n') || undefined,
      outputSchema: output?.inputSchema,
      readFile: (file) => this.files.read(file),
      startTry,
      judge: (answer) => judgeAnswer(answer, output, thread, run),
      warn,
    });
    const tools = once(() => this.offeredTools(agent, state, thread, run));
    return { conversationId: state.id, run, agent, call, tools, instructions, warn };
  }

  /** If its tools or instructions cannot be had, the step fails for that reason before it costs anything. */
  private async ceilingOf({ agent, call, tools }: PreparedStep, signal: AbortSignal): Promise<string> {
    const ceiling = await withDeadline(
      tools().then((offered) => call.ceilingUsd(offered)),
      { clock: this.ports.clock, controller: controllerWithin(signal), timeoutMs: agent.modelTimeoutMs },
    );
    return 'value' in ceiling ? ceiling.value : '0';
  }

  private async askModels({ call, tools, ...step }: PreparedStep, task: Task): Promise<Outcome | undefined> {
    const { run, agent } = step;
    task.written = { text: '', reasoning: '' };
    task.bill = call.bill;
    const ask = async (priced: PricedModel, retries: ModelRetries, signal: AbortSignal) => {
      const offered = await tools();
      const obtained = await call.obtain({ ...priced, retries }, offered, signal);
      return this.outcomeOf(agent, priced.model, withFingerprints(obtained, run.agent, offered), call.bill);
    };
    const { clock, ids } = this.ports;
    const ending = await askInTurn({
      ...step,
      bill: call.bill,
      clock,
      ids,
      waits: this.waits,
      controller: task.controller,
      ask,
    });
    if ('value' in ending) return ending.value;
    if ('cutShort' in ending && ending.cutShort === 'aborted') return undefined;
    const { reported: spent, estimated } = call.bill;
    if (!('wait' in ending)) return { failure: { ...this.failureOf(ending, agent, task), estimated }, spent };
    return { wait: { ...ending.wait, error: this.errorText(ending.wait.error), ...spent, estimated } };
  }

  private async offeredTools(agent: Agent, state: Conversation, thread: Thread, run: Run) {
    return [
      ...(await toolsOfRun(agent, thread, run.executionId, threadContext(state, thread))).values(),
    ].filter(
      ({ name, execute }) =>
        isGranted(thread, name) && (execute || mayDelegate(run, this.ports.agents.rules)),
    );
  }

  private outcomeOf(agent: Agent, model: Model, obtained: Obtained, bill: StepBill): Outcome {
    const spent = { ...bill.reported, estimated: bill.estimated };
    const named = { provider: model.provider, model: model.name, window: obtained.window, ...spent };
    if (!('answer' in obtained)) return { compaction: { ...obtained, ...named } };
    const { noAnswer, ...answer } = obtained.answer;
    const reply = {
      ...named,
      ...answer,
      // Such text is markup, and would be shown as the turn's unfinished reply.
      ...(noAnswer?.correction && { text: '', order: undefined }),
      no_answer: noAnswer && this.errorText(`The model failed: ${noAnswer.cause}`),
      provider_calls: answer.provider_calls?.map((call) => ({
        ...call,
        output: call.output && firstBytes(this.ports.agents.redact(call.output), LIMITS.inlineOutputBytes),
      })),
      skip_history: agent.skipHistory || undefined,
    };
    return { reply, mayPass: noAnswer?.mayPass };
  }

  private failureOf(
    ending: Exclude<Settled<unknown>, { value: unknown }>,
    agent: Agent,
    task: Task,
  ): RunFailure {
    const { written } = task;
    // A request that was refused outright has cost nothing.
    const wasAnswering = written && ('cutShort' in ending || written.text !== '' || written.reasoning !== '');
    const failure = (reason: string, error: string) => ({
      reason,
      error: this.errorText(error),
      ...(wasAnswering && cutStep(written)),
    });
    if ('cutShort' in ending)
      return failure(
        'timeout',
        `The model did not finish within modelTimeoutMs (${agent.modelTimeoutMs} ms).`,
      );
    const { error } = ending;
    if (error instanceof McpUnavailableError) {
      const public_error = publicErrorOf(error, this.ports.agents.redact);
      return { ...failure('mcp_unavailable', error.message), public_error };
    }
    if (error instanceof InstructionsError) {
      const public_error = publicErrorOf(error.cause, this.ports.agents.redact);
      return { ...failure('instructions_error', error.message), public_error };
    }
    if (error instanceof FileRefusedError) {
      const public_error = firstBytes(error.publicMessage, LIMITS.publicErrorBytes);
      return {
        ...failure(UNSUPPORTED_FILE, `${error.publicMessage} Its server said: ${error.message}`),
        public_error,
      };
    }
    const finish_reason =
      error instanceof ModelError && error.kind === 'filtered' ? 'content-filter' : undefined;
    return { ...failure('model_error', `The model failed: ${messageOf(error)}`), finish_reason };
  }

  private errorText(text: string): string {
    return firstBytes(this.ports.agents.redactError(text), LIMITS.errorBytes);
  }
}

function withFingerprints(obtained: Obtained, agent: string, tools: readonly Tool[]): Obtained {
  if (!('answer' in obtained)) return obtained;
  const calls = obtained.answer.calls.map((call) => {
    const tool = tools.find(({ name }) => name === call.action_name);
    const fingerprint = fingerprintOf(agent, call, tool?.inputSchema.properties);
    return { ...call, fingerprint, polled: tool?.polled || undefined };
  });
  return { ...obtained, answer: { ...obtained.answer, calls } };
}
