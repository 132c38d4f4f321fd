import type { Attributes } from '@opentelemetry/api';
import { addTotals, HUMAN, isBilled, NO_TOTALS, spanIdOf } from '@threadlog/events';
import type { BilledEvent, EventData, ThreadEnd, ThreadlogEvent, Totals, TurnPlace } from '@threadlog/events';
import { argumentsOf, isObject, listOfToolSteps, textOfResult, TurnFollower } from '@threadlog/turn';
import type { FollowedCall, CallResult, Change, FollowedRun, FollowedToolStep } from '@threadlog/turn';
import { asCode, ofJob, ofModel, ofToolStep, ofTotals, shortName } from './attributes';
import * as content from './content';

/** Times are in milliseconds. */
export interface TurnSpan {
  id: string;
  /** Absent for the turn's own span. */
  parent?: TurnSpan;
  name: string;
  /** It stands for a request to a model. */
  isClient?: boolean;
  start: number;
  end: number;
  attributes: Attributes;
  /** Exported only if asked for. */
  content: Attributes;
  marks: { name: string; time: number }[];
  /** `message` is content. */
  error?: { type: string; message: string };
}

interface RunSpan extends TurnSpan {
  /** The run that delegated to it, or the turn's own if it was handed the conversation. */
  above?: RunSpan;
  spent: Totals;
  /** The log has no event for the start of a model call. It follows whatever its run did last. */
  readyAt: number;
}

const STEP_ERRORS: Partial<Record<FollowedToolStep['status'], string>> = {
  failed: 'error',
  unknown: 'outcome_unknown',
};

/** The spans of a turn that has ended, each after its parent. `events` are that turn's. */
export function spansOf(turn: TurnPlace, events: readonly ThreadlogEvent[]): TurnSpan[] {
  const tree = new SpanTree(turn);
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
  private message?: ThreadlogEvent<'MessageReceived'>;
  private root?: RunSpan;
  private now = 0;

  constructor(private readonly turn: TurnPlace) {}

  add(event: ThreadlogEvent): void {
    // Each engine has its own clock, and no span may end before it began.
    this.now = Math.max(this.now, Date.parse(event.time));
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
        return this.addChat(
          event.data,
          event.id,
          { 'threadlog.purpose': 'summary' },
          content.ofAnswer(event.data.summary),
        );
      case 'StepWaiting':
        return isBilled(event)
          ? this.addChat(event.data, event.id, { 'threadlog.purpose': 'failed_tries' }, {})
          : undefined;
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
      case 'step_completed': {
        const { step } = change;
        const attributes = {
          'threadlog.release': step.release,
          'gen_ai.response.finish_reasons': step.finish_reason ? [asCode(step.finish_reason)] : undefined,
        };
        return this.addChat(step, step.step_id, attributes, content.ofStep(step));
      }
      case 'step_waiting':
      case 'step_resumed':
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
    this.advance(giver);
    if (to === HUMAN) return;
    const spanId = spanIdOf(this.turn, 'run', `${ownRunId} after ${giver.id}`);
    this.openRun({ id: ownRunId, agent: to }, root, root, spanId);
  }

  private resume({ taken_over_from }: EventData<'ThreadResumed'>): void {
    if (this.root && taken_over_from) this.mark(this.root, 'taken_over');
    for (const run of this.runs.values()) run.readyAt = this.now;
  }

  private endTurn({ type, data }: ThreadlogEvent<ThreadEnd>): void {
    const { root } = this;
    const { ending, steers, ownRunId = '' } = this.follower.turn;
    if (!root || !ending) return;
    const { content: asked = '', job, reply } = this.message?.data ?? {};
    Object.assign(root.attributes, ofTotals(data), {
      'threadlog.outcome': ending.outcome,
      'threadlog.replied_by': type === 'ThreadCompleted' ? data.replied_by : undefined,
    });
    if (reply === undefined) root.content = content.ofInput(asked, job ? 'tool' : 'user', steers);
    const answer = content.ofAnswer(ending.text, type === 'ThreadFailed' ? 'error' : 'stop');
    const error = type === 'ThreadFailed' ? { type: asCode(data.reason), message: data.error } : undefined;
    for (const span of [root, this.runs.get(ownRunId) ?? root]) {
      Object.assign(span, { end: this.now, error });
      Object.assign(span.content, answer);
    }
  }

  private addChat(step: BilledEvent['data'], id: string, attributes: Attributes, said: Attributes): void {
    const run = this.spanOfRun({ id: step.execution_id, agent: step.agent });
    const chat = this.open('chat', step.model, spanIdOf(this.turn, 'step', id), run);
    Object.assign(chat, { isClient: true, start: run.readyAt, content: said });
    Object.assign(chat.attributes, ofModel(step), ofTotals(step), attributes);
    Object.assign(run.attributes, ofModel(step));
    this.advance(run);
    for (let paying: RunSpan | undefined = run; paying; paying = paying.above) {
      paying.spent = addTotals(paying.spent, step);
      Object.assign(paying.attributes, ofTotals(paying.spent));
    }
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
    if (member) Object.assign(member, { end: this.now, error });
    if (member && !error) Object.assign(member.content, content.ofAnswer(text));
    this.advance(this.spanOfRun({ id: call.runId, agent: call.agent }));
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
    const run = Object.assign(span, { above, spent: NO_TOTALS, readyAt: this.now });
    this.runs.set(id, run);
    return run;
  }

  /** No agent is invoked, so it must not count in the figures of agents. */
  private openPersonsTurn(runId: string, what: 'message' | 'reply'): RunSpan {
    const span = this.open('person', what, spanIdOf(this.turn, 'run', runId));
    return Object.assign(span, { spent: NO_TOTALS, readyAt: this.now });
  }

  private advance(run: RunSpan): void {
    run.readyAt = this.now;
    run.end = this.now;
  }

  private open(operation: string, subject: string, id: string, parent?: TurnSpan): TurnSpan {
    const attributes = {
      'gen_ai.operation.name': operation,
      'gen_ai.conversation.id': this.turn.conversationId,
      'threadlog.turn.id': this.turn.turnId,
    };
    const name = `${operation} ${shortName(subject)}`;
    const span = { id, parent, name, start: this.now, end: this.now, attributes, content: {}, marks: [] };
    this.spans.push(span);
    return span;
  }

  private mark(span: TurnSpan, name: string): void {
    span.marks.push({ name, time: this.now });
  }
}
