import { HUMAN, NO_TOTALS, spanIdOf } from '@threadlog/events';
import type { Billed, EventData, ThreadEnd, ThreadlogEvent, TurnPlace } from '@threadlog/events';
import { argumentsOf, isObject, listOfToolSteps, textOfResult, TurnFollower } from '@threadlog/turn';
import type { FollowedCall, CallResult, Change, FollowedRun, FollowedToolStep } from '@threadlog/turn';
import { asCode, ofAgentTotals, ofJob, ofModel, ofToolStep, shortName } from './attributes';
import type { ChatInputsOfTurn } from './chat-inputs';
import { ChatSpans } from './chat-spans';
import * as content from './content';
import { advance } from './span';
import type { RunSpan, TurnSpan } from './span';

const STEP_ERRORS: Partial<Record<FollowedToolStep['status'], string>> = {
  failed: 'error',
  unknown: 'outcome_unknown',
};

/** The spans of a turn that has ended, each after its parent. `events` are that turn's. */
export function spansOf(
  turn: TurnPlace,
  events: readonly ThreadlogEvent[],
  inputs?: ChatInputsOfTurn,
): TurnSpan[] {
  const tree = new SpanTree(turn, inputs);
  for (const event of events) tree.add(event);
  return tree.spans;
}

class SpanTree {
  readonly spans: TurnSpan[] = [];
  private readonly follower = new TurnFollower();
  /** After a handoff, the thread's own run has the span of the agent that it goes on as. */
  private readonly runs = new Map<string, RunSpan>();
  private readonly calls = new Map<string, TurnSpan>();
  private readonly toolSteps = new Map<string, TurnSpan>();
  private readonly chats = new ChatSpans((model, id, run) =>
    this.open('chat', model, spanIdOf(this.turn, 'step', id), run),
  );
  private message?: ThreadlogEvent<'MessageReceived'>;
  private root?: RunSpan;
  private now = 0;

  constructor(
    private readonly turn: TurnPlace,
    private readonly inputs?: ChatInputsOfTurn,
  ) {}

  add(event: ThreadlogEvent): void {
    // Each engine has its own clock, and no span may end before it began.
    this.now = Math.max(this.now, Date.parse(event.time));
    this.chats.moveTo({ id: event.id, now: this.now, input: this.inputs?.get(event.id) });
    for (const change of this.follower.next({ event })) this.apply(change);
    switch (event.type) {
      case 'MessageReceived':
        this.message = event;
        return;
      case 'ThreadStarted':
        return this.startTurn(event);
      case 'ThreadResumed':
        return this.resume(event.data);
      case 'ContextCompacted':
        return this.chats.addSummary(this.runOf(event.data), event.data);
      case 'StepWaiting':
        return this.chats.addWait(this.runOf(event.data), event);
      case 'GateResolved':
        return this.closeGate(event.data);
      case 'ThreadCompleted':
      case 'ThreadFailed':
      case 'ThreadStopped':
        return this.endTurn(event);
    }
  }

  private apply(change: Change): void {
    switch (change.type) {
      case 'step_completed':
        return this.chats.addStep(this.runOf(change.step), change.step);
      case 'step_waiting':
        return this.mark(this.spanOfRun(change.run), change.type);
      case 'step_resumed':
        this.spanOfRun(change.run).readyAt = this.now;
        return this.mark(this.spanOfRun(change.run), change.type);
      case 'gate_opened':
        return this.mark(this.spanOfCall(change.call), 'gate_opened');
      case 'call_started':
        return this.startCall(change.call);
      case 'call_waiting':
        this.spanOfCall(change.call).attributes['threadlog.wait'] = change.wait.wait;
        return this.mark(this.spanOfCall(change.call), 'call_waiting');
      case 'tool_step':
        return this.noteToolStep(change.call, change.step);
      case 'file_attached':
        return this.mark(this.spanOfCall(change.call), 'file_attached');
      case 'call_ended':
        return this.endCall(change.call, change.result);
      case 'steered':
        return this.root && this.mark(this.root, 'steered');
      case 'handed_over':
        return this.handOver(change.to);
    }
  }

  private startTurn({ data, userid, tenant }: ThreadlogEvent<'ThreadStarted'>): void {
    const { message } = this;
    const { job, reply } = message?.data ?? {};
    this.root = data.by_person
      ? this.openPersonsTurn(data.execution_id, reply === undefined ? 'message' : 'reply')
      : this.openRun({ id: data.execution_id, agent: data.agent });
    this.root.asked = { provider: data.provider, model: data.model };
    Object.assign(this.root.attributes, ofModel(data), job && ofJob(job), {
      'user.id': userid,
      'threadlog.tenant': tenant,
      'threadlog.release': data.release,
      'threadlog.queue.wait_ms': message && this.now - Date.parse(message.time),
    });
  }

  /** Each agent that gets the conversation has a span of its own, directly under the turn's. */
  private handOver(to: string): void {
    const { root } = this;
    const { ownRunId = '' } = this.follower.turn;
    const giver = this.runs.get(ownRunId);
    if (!root || !giver) return;
    giver.attributes['threadlog.handed_to'] = shortName(to);
    this.mark(giver, 'handed_over');
    advance(giver, this.now);
    if (to === HUMAN) return;
    const spanId = spanIdOf(this.turn, 'run', `${ownRunId} after ${giver.id}`);
    this.openRun({ id: ownRunId, agent: to }, root, root, spanId);
  }

  private resume({ taken_over_from }: EventData<'ThreadResumed'>): void {
    if (this.root && taken_over_from) this.mark(this.root, 'taken_over');
    for (const run of this.runs.values()) run.readyAt = this.now;
  }

  private endTurn(event: ThreadlogEvent<ThreadEnd>): void {
    const { type, data } = event;
    const { root } = this;
    const { ending, steers, ownRunId = '' } = this.follower.turn;
    if (!root || !ending) return;
    const { content: asked = '', job, reply } = this.message?.data ?? {};
    const run = this.runs.get(ownRunId) ?? root;
    this.chats.endTurn(run, event, this.message?.data.external === true);
    Object.assign(root.attributes, ofAgentTotals(data), {
      'threadlog.outcome': ending.outcome,
      'threadlog.replied_by': type === 'ThreadCompleted' ? data.replied_by : undefined,
    });
    if (reply === undefined) root.content = content.ofInput(asked, job ? 'tool' : 'user', steers);
    const answer = content.ofAnswer(ending.text, type === 'ThreadFailed' ? 'error' : 'stop');
    const error = type === 'ThreadFailed' ? { type: asCode(data.reason), message: data.error } : undefined;
    for (const span of [root, run]) {
      Object.assign(span, { end: this.now, error });
      Object.assign(span.content, answer);
    }
  }

  private runOf({ execution_id, agent }: Billed): RunSpan {
    return this.spanOfRun({ id: execution_id, agent });
  }

  private closeGate({ call_id, resolution }: EventData<'GateResolved'>): void {
    const span = this.calls.get(call_id);
    if (!span) return;
    span.attributes['threadlog.gate.wait_ms'] = this.now - span.start;
    span.attributes['threadlog.gate.resolution'] = resolution;
    this.mark(span, 'gate_closed');
  }

  private startCall(call: FollowedCall): void {
    const span = this.spanOfCall(call);
    if (!call.memberRunId) return;
    const member = this.openRun({ id: call.memberRunId, agent: call.name }, this.runs.get(call.runId), span);
    const args = argumentsOf(call);
    if (isObject(args) && typeof args.task === 'string') member.content = content.ofInput(args.task);
  }

  /** A step that is tried again after a crash is still one span. */
  private noteToolStep(call: FollowedCall, step: FollowedToolStep): void {
    const id = spanIdOf(this.turn, 'step', `${call.id} ${step.name}`);
    const span = this.toolSteps.get(id) ?? this.open('tool_step', step.name, id, this.spanOfCall(call));
    this.toolSteps.set(id, span);
    if (span.attributes['threadlog.step.status'] !== step.status) span.end = this.now;
    Object.assign(span.attributes, ofToolStep(step));
    const type = STEP_ERRORS[step.status];
    span.error = type === undefined ? undefined : { type, message: step.error ?? '' };
  }

  private endCall(call: FollowedCall, result: CallResult): void {
    const span = this.spanOfCall(call);
    for (const step of call.steps ? listOfToolSteps(call.steps, true) : []) this.noteToolStep(call, step);
    const hasStartedJob = result.type === 'ActionExecuted' && result.data.job_expires_at !== undefined;
    if (hasStartedJob) span.attributes['threadlog.wait'] = 'background';
    const text = textOfResult(result);
    const error = result.type === 'ActionFailed' ? { type: result.data.reason, message: text } : undefined;
    Object.assign(span, { end: this.now, error, content: content.ofCall(call, error ? undefined : text) });
    span.attributes['threadlog.tool.duration_ms'] = result.data.duration_ms;
    span.attributes['threadlog.mcp.server'] = call.serverName && shortName(call.serverName);
    const member = this.runs.get(call.memberRunId ?? '');
    if (member && result.type === 'ActionFailed') this.chats.failMember(member, result.data);
    if (member) Object.assign(member, { end: this.now, error });
    if (member && !error) Object.assign(member.content, content.ofAnswer(text));
    advance(this.spanOfRun({ id: call.runId, agent: call.agent }), this.now);
  }

  /** It begins at the call's gate, or else at its start, or else at its result. */
  private spanOfCall(call: FollowedCall): TurnSpan {
    const known = this.calls.get(call.id);
    if (known) return known;
    const run = this.spanOfRun({ id: call.runId, agent: call.agent });
    const span = this.open('execute_tool', call.name, spanIdOf(this.turn, 'call', call.id), run);
    Object.assign(span.attributes, {
      'gen_ai.tool.name': shortName(call.name),
      'gen_ai.tool.call.id': call.id,
      'gen_ai.tool.type': 'function',
    });
    this.calls.set(call.id, span);
    return span;
  }

  /** A recorded loop does not say which call began a member's run, so that goes directly under the turn. */
  private spanOfRun(run: Pick<FollowedRun, 'id' | 'agent'>): RunSpan {
    return this.runs.get(run.id) ?? this.openRun(run, this.root, this.root);
  }

  private openRun(
    { id, agent }: Pick<FollowedRun, 'id' | 'agent'>,
    above?: RunSpan,
    parent?: TurnSpan,
    spanId = spanIdOf(this.turn, 'run', id),
  ): RunSpan {
    const span = this.open('invoke_agent', agent, spanId, parent);
    span.attributes['gen_ai.agent.name'] = shortName(agent);
    const run = Object.assign(span, { above, spent: NO_TOTALS, readyAt: this.now, asked: {} });
    this.runs.set(id, run);
    return run;
  }

  /** No agent is invoked, so it must not count in the figures of agents. */
  private openPersonsTurn(runId: string, what: 'message' | 'reply'): RunSpan {
    const span = this.open('person', what, spanIdOf(this.turn, 'run', runId));
    return Object.assign(span, { spent: NO_TOTALS, readyAt: this.now, asked: {} });
  }

  private open(operation: string, subject: string, id: string, parent?: TurnSpan): TurnSpan {
    const attributes = {
      'gen_ai.operation.name': operation,
      'gen_ai.conversation.id': this.turn.conversationId,
      'threadlog.turn.id': this.turn.turnId,
    };
    const name = subject === '' ? operation : `${operation} ${shortName(subject)}`;
    const span = { id, parent, name, start: this.now, end: this.now, attributes, content: {}, marks: [] };
    this.spans.push(span);
    return span;
  }

  private mark(span: TurnSpan, name: string): void {
    span.marks.push({ name, time: this.now });
  }
}
