import { firstBytes, LIMITS } from '@threadlog/events';
import type { Ports } from './ports';
import type { Agent } from '../agents/agents';
import { runHook } from '../agents/hooks';
import type { PricedModel } from '../agents/priced-model';
import { unpricedModel } from '../core/budget';
import { contextOf, serves } from '../core/context/context';
import { stepIdOf } from '../core/drafts';
import { fingerprintOf } from '../core/idempotency-key';
import { ownerIn, threadContext } from '../core/identity';
import { windowKey } from '../core/state';
import type { Run, Thread } from '../core/state';
import { settleStep } from '../core/steps';
import type { StepOutcome } from '../core/steps';
import type { Model } from '../models/model';
import type { Tool } from '../tools/tool';
import type { Broadcasts } from './broadcast';
import { controllerWithin, withDeadline } from './deadline';
import { FileCache } from './file-cache';
import { InstructionsRecord } from './instructions-record';
import type { Journal } from './journal';
import { judgeAnswer } from './judge-answer';
import type { Judging } from './judge-answer';
import type { LimitWaiter } from './limit-waiter';
import type { ModelRetries } from './model-retries';
import { StepCall } from './step-call';
import type { Obtained } from './step-call';
import { errorText, stepFailure } from './step-failure';
import { askInTurn } from './step-round';
import { setUpStep } from './step-setup';
import type { StepSetup } from './step-setup';
import type { StepWaits } from './step-waits';
import type { Task } from './task';
import type { TurnNotes } from './turn-notes';
import type { Budgets } from './user-budgets';

/** `mayPass` marks a reply without an answer, where another model may give one. */
type Outcome = StepOutcome & { mayPass?: boolean };

interface PreparedStep {
  conversationId: string;
  run: Run;
  agent: Agent;
  setup: StepSetup;
  call: StepCall;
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
    private readonly notesOf: TurnNotes,
    limits: LimitWaiter,
  ) {
    this.files = new FileCache(ports);
    this.instructions = new InstructionsRecord(ports, limits);
  }

  async perform(journal: Journal, thread: Thread, run: Run, task: Task): Promise<void> {
    try {
      const outcome = await this.outcomeOfStep(journal, thread, run, task);
      if (!outcome) return;
      const { engineId, clock, agents } = this.ports;
      const recorded = await journal.commit((current) => {
        const draft = settleStep(current, run, outcome, { engineId, now: clock.now(), rules: agents.rules });
        // The draft has the cost now, and a stop that follows at once must not count it again.
        if (draft) task.bill = undefined;
        return draft;
      });
      if (recorded) task.written = undefined;
    } finally {
      this.broadcasts.end(task);
    }
  }

  /** Undefined if the step was aborted. */
  private async outcomeOfStep(
    journal: Journal,
    thread: Thread,
    run: Run,
    task: Task,
  ): Promise<Outcome | undefined> {
    const { agents, clock } = this.ports;
    const agent = agents.get(run.agent);
    const place = { state: journal.state, thread, run };
    const setUp = await withDeadline(
      setUpStep(agents, place, () => this.notesOf(journal, thread)),
      {
        clock,
        controller: task.controller,
        timeoutMs: agent.modelTimeoutMs,
      },
    );
    if ('cutShort' in setUp && setUp.cutShort === 'aborted') return undefined;
    if (!('value' in setUp)) return { failure: stepFailure(setUp, agents, agent) };
    const setup = setUp.value;
    const unpriced = setup.models.find(({ pricing }) => !pricing);
    const failure = unpriced && unpricedModel(thread, run, agents.rules, unpriced.model.name);
    if (failure) return { failure };

    const outcome = await this.outcomeWithinBudget(
      journal,
      this.prepare(journal, thread, run, task, setup),
      task,
    );
    if (!outcome || !('reply' in outcome)) return outcome;
    const instructions = await this.instructions.keep(setup.instructions, journal.state);
    return { reply: { ...outcome.reply, instructions, active_tools: setup.activeTools } };
  }

  private async outcomeWithinBudget(journal: Journal, step: PreparedStep, task: Task) {
    const { signal } = task.controller;
    const due = { stepId: stepIdOf(step.run), ceilingUsd: () => this.ceilingOf(step, signal), signal };
    const admission = await this.budgets.admit(ownerIn(journal.state), due);
    if ('failure' in admission) return admission;
    try {
      return signal.aborted ? undefined : await this.askModels(step, task);
    } finally {
      // Before the step is stored, so that a crash between the two cannot leave a stored step uncounted.
      await admission.settle(step.call.bill);
    }
  }

  private prepare(journal: Journal, thread: Thread, run: Run, task: Task, setup: StepSetup): PreparedStep {
    const { state } = journal;
    const { agents, clock } = this.ports;
    const agent = agents.get(run.agent);
    const warn = (message: string) =>
      this.ports.logger.warn({ conversation_id: state.id, turn_id: thread.turnId }, message);
    const isStreamed = !agent.skipHistory && !agent.hooks.onReply;
    const onReply: Judging['onReply'] =
      agent.hooks.onReply &&
      ((reply) => runHook(agent, 'onReply', reply, { context: threadContext(state, thread), clock }));
    let context = contextOf(state, thread, run, agent.compact);
    const call = new StepCall({
      clock,
      agent,
      contextFor: async (limit) => {
        if (!serves(context, limit)) {
          context = contextOf(await journal.recall(), thread, run, agent.compact);
          task.controller.signal.throwIfAborted();
        }
        return { ...context, notes: setup.notes };
      },
      windowOf: (model) => state.windows.get(windowKey(run.agent, model.name)),
      instructions: setup.instructions.map(({ text }) => text).join('\n\n') || undefined,
      outputSchema: setup.output?.inputSchema,
      readFile: (file) => this.files.read(file),
      startTry: isStreamed ? this.broadcasts.begin({ state, thread, run }, task) : () => () => {},
      judge: (answer) => judgeAnswer(answer, { thread, run, output: setup.output, onReply }),
      warn,
    });
    return { conversationId: state.id, run, agent, setup, call, warn };
  }

  /** If its context cannot be had, the step fails for that reason before it costs anything. */
  private async ceilingOf({ agent, call, setup }: PreparedStep, signal: AbortSignal): Promise<string> {
    const ceiling = await withDeadline(call.ceilingUsd(setup), {
      clock: this.ports.clock,
      controller: controllerWithin(signal),
      timeoutMs: agent.modelTimeoutMs,
    });
    return 'value' in ceiling ? ceiling.value : '0';
  }

  private async askModels({ call, setup, ...step }: PreparedStep, task: Task): Promise<Outcome | undefined> {
    const { run, agent } = step;
    const { agents, clock, ids } = this.ports;
    task.written = { text: '', reasoning: '' };
    task.bill = call.bill;
    task.requests = call.requests;
    const ask = async (priced: PricedModel, retries: ModelRetries, signal: AbortSignal) => {
      const offered = setup.offeredTo(priced.model);
      const obtained = await call.obtain({ ...priced, retries }, offered, signal);
      const marked = withCallsMarked(obtained, run.agent, [...offered, ...setup.tools]);
      return this.outcomeOf(agent, priced.model, marked, call);
    };
    const round = { ...step, models: setup.models, bill: call.bill, controller: task.controller, ask };
    const ending = await askInTurn({ ...round, clock, ids, waits: this.waits });
    if ('value' in ending) return ending.value;
    if ('cutShort' in ending && ending.cutShort === 'aborted') return undefined;
    const { totals, reported, estimated } = call.bill;
    const tries = { estimated, failed_requests: call.requests.failed };
    if (!('wait' in ending))
      return { failure: { ...stepFailure(ending, agents, agent, task.written), ...tries }, reported };
    return { wait: { ...ending.wait, error: errorText(agents, ending.wait.error), ...totals, ...tries } };
  }

  private outcomeOf(agent: Agent, model: Model, obtained: Obtained, { bill, requests }: StepCall): Outcome {
    const { agents } = this.ports;
    const spent = { ...bill.totals, estimated: bill.estimated, failed_requests: requests.failed };
    const named = { provider: model.provider, model: model.name, window: obtained.window, ...spent };
    if (!('answer' in obtained)) return { compaction: { ...obtained, ...named } };
    const { noAnswer, ...answer } = obtained.answer;
    const culprit = answer.on_reply ? 'The reply was withheld' : 'The model failed';
    const reply = {
      ...named,
      ...answer,
      // Such text is markup, and would be shown as the turn's unfinished reply.
      ...(noAnswer?.correction && { text: '', order: undefined }),
      no_answer: noAnswer && errorText(agents, `${culprit}: ${noAnswer.cause}`),
      provider_calls: answer.provider_calls?.map((call) => ({
        ...call,
        output: call.output && firstBytes(agents.redact(call.output), LIMITS.inlineOutputBytes),
      })),
      skip_history: agent.skipHistory || undefined,
    };
    return { reply, mayPass: noAnswer?.mayPass };
  }
}

/** With what later decisions and readers must know of each call's tool. */
function withCallsMarked(obtained: Obtained, agent: string, tools: readonly Tool[]): Obtained {
  if (!('answer' in obtained)) return obtained;
  const calls = obtained.answer.calls.map((call) => {
    const tool = tools.find(({ name }) => name === call.action_name);
    const fingerprint = fingerprintOf(agent, call, tool?.inputSchema.properties);
    return {
      ...call,
      fingerprint,
      polled: tool?.polled || undefined,
      for_client: tool?.wait?.kind === 'client' || undefined,
      searches_tools: tool?.isSearch,
    };
  });
  return { ...obtained, answer: { ...obtained.answer, calls } };
}
