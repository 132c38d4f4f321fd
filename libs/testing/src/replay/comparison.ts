import { partition } from 'es-toolkit/array';
import type { EventData, RequestedCall, ThreadlogEvent } from '@threadlog/events';
import type { Run, Steer } from '@threadlog/runtime';
import { canonicalJson, shownArguments } from './arguments';
import { hasHandedOver, matchStep, overtakes, recordedCalls } from './match-calls';
import type { RecordedCall } from './match-calls';
import type { OffRecord } from './off-record';
import type { RecordedTurn } from './past-turns';
import type { Asker, ReadCall } from './read-calls';
import type { Twin } from './recorded-result';
import type { AskedCall, Difference, ReplayVerdict } from './types';

/** A replayed run, and the recorded calls that it has yet to make. */
interface RunToMatch extends Asker {
  /** Up to the next handoff. */
  remaining: RecordedCall[];
  /** Those of the agents that it is handed to. */
  later: RecordedCall[];
  /** How many of its steps had no calls. */
  answers: number;
  isStructured?: boolean;
}

const OUTCOME_OF: Record<Difference['kind'], ReplayVerdict> = {
  call: 'calls_changed',
  text: 'text_changed',
  failure: 'failed',
};

/** Holds a replayed turn's events, as they come, against the recorded turn. */
export class Comparison {
  /** A changed call or a failure, after which the turn cannot go on. */
  private ending?: Difference;
  /** A changed call after which it could. */
  private firstCall?: Difference;
  private firstText?: Difference;
  private firstTask?: Difference;
  private readonly runs = new Map<string, RunToMatch>();
  /** By the ids of replayed calls. */
  private readonly matches = new Map<string, Twin>();
  private readonly toRun = new Set<string>();
  /** The tools for which a call off the record has been answered. It may have taken a recorded one's place. */
  private readonly replaced = new Set<string>();
  private readonly members = new Map<string, RunToMatch>();
  private own?: RunToMatch;

  constructor(
    private readonly recorded: RecordedTurn,
    private readonly read: ReadCall,
    private readonly offRecord: OffRecord,
  ) {}

  get hasDiverged(): boolean {
    return this.ending !== undefined;
  }

  get verdict(): { outcome: ReplayVerdict; difference: Difference | null } {
    const difference = this.ending ?? this.firstCall ?? this.firstText ?? this.firstTask ?? null;
    return { outcome: difference ? OUTCOME_OF[difference.kind] : 'same', difference };
  }

  matchOf(callId: string): Twin | undefined {
    return this.hasDiverged ? undefined : this.matches.get(callId);
  }

  /** Whether the call has no recording, and is one of those that really run. */
  isToRun(callId: string): boolean {
    return !this.hasDiverged && this.toRun.has(callId);
  }

  /**
   * Whether the replay has got as far as the recording had when this steer joined. That goes by calls and answers and not
   * by steps, since calls may be grouped anew.
   */
  hasReached({ iteration }: Steer): boolean {
    if (this.hasDiverged) return false;
    if (!this.own) return iteration === 1;
    const { remaining, later, answers } = this.own;
    const stepsBefore = this.recorded.thread.runs[0].steps.slice(0, iteration - 1);
    const next = [...remaining, ...later].find(({ asked }) => !this.replaced.has(asked.action_name));
    const hasMadeCalls = !next || next.action.iteration >= iteration;
    return hasMadeCalls && answers >= stepsBefore.filter(({ calls }) => calls.length === 0).length;
  }

  add({ type, data }: ThreadlogEvent): void {
    if (this.hasDiverged) return;
    switch (type) {
      case 'ThreadStarted':
        this.own = this.begin(data.execution_id, data.agent, this.recorded.thread.runs[0]);
        return;
      case 'StepCompleted':
        return this.addStep(data);
      case 'ActionStarted':
        return this.beginMember(data);
      case 'ActionExecuted':
      case 'ActionFailed':
        return this.endCall(data);
      case 'ConversationAssigned':
        return this.own && this.handOver(this.own, data.to);
      case 'ThreadCompleted':
        return this.own && this.endRun(this.own, this.recorded.completed.response ?? '', data.response ?? '');
      case 'ThreadFailed':
        this.ending = { kind: 'failure', agent: this.own?.agent ?? '', error: data.error };
    }
  }

  private begin(executionId: string, agent: string, recordedRun: Run): RunToMatch {
    const calls = recordedCalls(this.recorded.thread, recordedRun, this.read);
    const run = { agent, parentCallId: recordedRun.parentCallId, answers: 0, ...splitAtHandoff(calls) };
    this.runs.set(executionId, run);
    return run;
  }

  private handOver(run: RunToMatch, agent: string): void {
    this.noteMissing(run);
    Object.assign(run, { agent, ...splitAtHandoff(run.later) });
  }

  private beginMember({ call_id, action_name, member_execution_id }: EventData<'ActionStarted'>): void {
    const recordedRunId = this.matches.get(call_id)?.memberExecutionId;
    const recordedRun = this.recorded.thread.runs.find(({ executionId }) => executionId === recordedRunId);
    if (member_execution_id && recordedRun)
      this.members.set(call_id, this.begin(member_execution_id, action_name, recordedRun));
  }

  private addStep(step: EventData<'StepCompleted'>): void {
    const run = this.runs.get(step.execution_id);
    if (!run) return;
    run.isStructured = step.output_json !== undefined;
    if (step.calls.length === 0) run.answers++;
    const { matches, remaining, reworded, difference } = matchStep(run.remaining, step.calls, {
      read: (call) => this.read(run, call),
      isMember: (call) => this.offRecord.isMember(run, call),
    });
    run.remaining = remaining;
    for (const [callId, { action }] of matches) this.matches.set(callId, action);
    for (const { before, after } of reworded)
      this.firstTask ??= { kind: 'text', agent: run.agent, before, after };
    if (!difference) return;

    const changed = this.changedCall(run, difference.expected?.asked, difference.unexpected);
    this.firstCall ??= changed;
    const unanswered = this.answerOffRecord(run, step.calls, matches);
    if (!unanswered) return;
    const namesake = remaining.find(({ asked }) => asked.action_name === unanswered.action_name);
    const isFirst = unanswered === difference.unexpected && this.firstCall === changed;
    this.ending = isFirst ? changed : this.changedCall(run, (namesake ?? remaining[0])?.asked, unanswered);
  }

  /** Finds each call that is off the record its answer, and gives the first that has none. */
  private answerOffRecord(run: RunToMatch, calls: RequestedCall[], matches: Map<string, RecordedCall>) {
    const { offRecord, replaced } = this;
    const [matched, unmatched] = partition(calls, ({ call_id }) => matches.has(call_id));
    for (const call of unmatched) {
      const given = offRecord.givenResult(run, this.read(run, call));
      if (given) this.matches.set(call.call_id, given);
      else if (offRecord.mayRun(run, call)) this.toRun.add(call.call_id);
      else return call;
      replaced.add(call.action_name);
    }
    // No recorded result depends on a call that only read, or that another has replaced.
    const due = run.remaining.find(
      ({ asked }) => !replaced.has(asked.action_name) && !offRecord.mayRun(run, asked),
    );
    for (const call of matched.filter(({ call_id }) => overtakes(matches.get(call_id), due))) {
      const given = offRecord.givenResult(run, this.read(run, call));
      if (given) this.matches.set(call.call_id, given);
      else if (!offRecord.mayRun(run, call)) return call;
    }
    return undefined;
  }

  private endCall(ended: EventData<'ActionExecuted' | 'ActionFailed'>): void {
    const before = this.matches.get(ended.call_id)?.result;
    const hadAnswered = before !== undefined && 'output' in before;
    const member = this.members.get(ended.call_id);
    if ('error' in ended) {
      // A tool's failure is played from the recording, so only a member's can be new.
      if (hadAnswered) this.ending = { kind: 'failure', agent: ended.action_name, error: ended.error };
    } else if (member) {
      this.endRun(member, hadAnswered ? before.output : '', ended.output);
    }
  }

  private endRun(run: RunToMatch, before: string, after: string): void {
    this.noteMissing(run);
    const normal = (text: string) => (run.isStructured ? canonicalJson(text) : text.trim());
    if (normal(before) !== normal(after))
      this.firstText ??= { kind: 'text', agent: run.agent, before, after };
  }

  private noteMissing(run: RunToMatch): void {
    const [missing] = run.remaining;
    if (!missing) return;
    this.firstCall ??= this.changedCall(run, missing.asked);
    if (!this.offRecord.wantsReply) this.ending = this.firstCall;
  }

  private changedCall(run: RunToMatch, before?: RequestedCall, after?: RequestedCall): Difference {
    return {
      kind: 'call',
      agent: run.agent,
      before: shown(before && this.read(run, before)),
      after: shown(after && this.read(run, after)),
    };
  }
}

/** No agent may make another's calls. A handoff follows once its whole step has ended. */
function splitAtHandoff(calls: RecordedCall[]): Pick<RunToMatch, 'remaining' | 'later'> {
  const lastStep = calls.find(({ action }) => hasHandedOver(action))?.action.iteration ?? Infinity;
  const [remaining, later] = partition(calls, ({ action }) => action.iteration <= lastStep);
  return { remaining, later };
}

function shown(call: RequestedCall | undefined): AskedCall | null {
  if (!call) return null;
  const { call_id, action_name: name, arguments_text } = call;
  return { call_id, name, arguments: shownArguments(arguments_text) };
}
