import {
  deriveId,
  firstBytes,
  fitsInQueue,
  LIMITS,
  NO_USAGE,
  QUEUE_IS_FULL,
  uniqueCallId,
} from '@threadlog/events';
import type { Draft } from '@threadlog/events';
import type { Delta } from '@threadlog/event-log';
import { argumentsOf, emptyStep } from './facts';
import type { Fact, FactOf, Origin, Piece, ToldCall } from './facts';
import { callToEnd, callToStart, startIdOf } from './match-calls';
import { digest, evolve, resultDigest } from './recording';
import type { Call, RecordedEvent, Recording, Turn } from './recording';
import { Refusal } from './refusal';
import { MAX_OPEN_CALLS } from './request';

export type Entry = { event: RecordedEvent } | { delta: Omit<Delta, 'after_version'> };

export interface Plan {
  entries: Entry[];
  /** The turn of the last fact. */
  turnId?: string;
}

const UNKNOWN = 'unknown';
const DEFAULT_AGENT = 'default';

/**
 * What is left to append and show for these facts, or a Refusal of them all. Any prefix of a plan leaves a log
 * on which the same facts plan the rest, so a request can be tried again wherever it broke off.
 */
export function plan(conversationId: string, recording: Recording, facts: readonly Fact[]): Plan {
  const { eventIds } = recording;
  // Facts that changed nothing left no trace, so all that come before a trace count as done.
  const reached = facts.findLastIndex(
    ({ key, hasOwnId }) => !hasOwnId && (eventIds.has(key) || eventIds.has(preludeId(key, 0))),
  );
  const entries: Entry[] = [];
  let turnId: string | undefined;
  for (const [index, fact] of facts.entries()) {
    turnId = turnOf(recording, fact);
    if (index < reached || recording.eventIds.has(fact.key)) continue;
    recording = new TurnPlanner(conversationId, turnId, recording, entries).add(fact);
  }
  return { entries, turnId };
}

/** The ids of the events that are filled in ahead of a fact's own. */
const preludeId = (key: string, index: number) => deriveId(key, 'prelude', index);

function turnOf({ turnOfRun, turns, waiting }: Recording, { turnId, executionId = '', kind }: Fact): string {
  const known = turnId ?? turnOfRun.get(executionId) ?? turns.get(executionId)?.id;
  return known ?? (kind === 'message' ? undefined : waiting.at(-1)) ?? executionId;
}

/** Plans one fact. */
class TurnPlanner {
  private preludes = 0;

  constructor(
    private readonly conversationId: string,
    private readonly turnId: string,
    private recording: Recording,
    private readonly entries: Entry[],
  ) {}

  add(fact: Fact): Recording {
    const known = this.recording.turns.get(this.turnId);
    if (known && !known.external) this.refuse(fact, 'is run by an engine; use another id');
    if (!known) this.receive(fact);
    if (fact.kind === 'message') {
      if (this.turn.messageDigest !== digest(fact.content)) this.refuse(fact, 'began with another message');
      return this.recording;
    }
    if (!this.turn.executionId) this.start(fact);
    if (fact.kind === 'preview') this.show(fact, [fact.piece]);
    else if (fact.kind === 'step') this.step(fact);
    else if (fact.kind === 'call') this.call(fact);
    else if (fact.kind === 'result') this.result(fact);
    else if (fact.kind === 'end') this.end(fact);
    return this.recording;
  }

  private get turn(): Turn {
    return this.recording.turns.get(this.turnId) as Turn;
  }

  private emit(id: string, { time }: Origin, draft: Draft): void {
    const event = { ...draft, id, turnid: this.turnId, time: new Date(time).toISOString() };
    this.entries.push({ event });
    this.recording = evolve(this.recording, event);
  }

  private refuse({ field }: Origin, why: string, status: 409 | 413 | 429 = 409): never {
    throw new Refusal(status, `${field}: turn ${this.turnId} ${why}.`);
  }

  private requireOpen(fact: Origin): void {
    const { ending } = this.turn;
    if (ending)
      this.refuse(fact, `${ending === 'ThreadStopped' ? 'was stopped' : 'has ended'}; start another`);
  }

  private idFor(...parts: (string | number)[]): string {
    return deriveId(this.conversationId, this.turnId, ...parts);
  }

  private nextPreludeId({ key }: Origin): string {
    while (this.recording.eventIds.has(preludeId(key, this.preludes))) this.preludes++;
    return preludeId(key, this.preludes);
  }

  private receive(fact: Fact): void {
    const data = { content: fact.kind === 'message' ? fact.content : '', agent: fact.agent, external: true };
    const { waiting, turns } = this.recording;
    const waitingBytes = waiting.reduce((sum, id) => sum + (turns.get(id)?.messageBytes ?? 0), 0);
    if (
      fact.kind === 'message' &&
      !fitsInQueue(waiting.length + 1, waitingBytes + Buffer.byteLength(data.content))
    )
      this.refuse(fact, `cannot be queued. ${QUEUE_IS_FULL}`, 429);
    this.emit(this.idFor('message'), fact, { type: 'MessageReceived', data });
  }

  private start(fact: Fact): void {
    const { openTurnId } = this.recording;
    if (openTurnId)
      this.refuse(fact, `cannot start while turn ${openTurnId} is open. End or stop that one first`);
    const agent = fact.agent ?? this.turn.agent ?? DEFAULT_AGENT;
    const data = { agent, execution_id: fact.executionId ?? this.idFor('run') };
    this.emit(this.idFor('started'), fact, { type: 'ThreadStarted', data });
  }

  /** Where the thread's own run was given no id, any run of the agent that spoke first is taken for it. */
  private runOf({ executionId, agent }: Origin): string {
    const { executionId: own = '', runs } = this.turn;
    if (own !== this.idFor('run')) return executionId ?? own;
    const speaker = runs.get(own)?.agent;
    return executionId && speaker && agent && agent !== speaker ? executionId : own;
  }

  /** The fields of the next step of the fact's run. */
  private nextStep(fact: Origin) {
    const execution_id = this.runOf(fact);
    const run = this.turn.runs.get(execution_id);
    return {
      step_id: this.idFor('step', execution_id, (run?.steps ?? 0) + 1),
      execution_id,
      agent: fact.agent ?? run?.agent ?? this.turn.agent ?? DEFAULT_AGENT,
      provider: fact.provider ?? run?.provider ?? UNKNOWN,
      model: fact.model ?? run?.model ?? UNKNOWN,
    };
  }

  private show(fact: Origin, pieces: readonly Piece[]): void {
    this.requireOpen(fact);
    const place = {
      conversation_id: this.conversationId,
      turn_id: this.turnId,
      attempt: 1,
      ...this.nextStep(fact),
    };
    for (const piece of pieces) this.entries.push({ delta: { ...place, ...piece } });
  }

  private step(fact: FactOf<'step'>): void {
    const { text, reasoning, usage, costUsd = null } = fact;
    if (this.turn.openCalls.size + fact.calls.length > MAX_OPEN_CALLS) {
      this.refuse(fact, `would have over ${MAX_OPEN_CALLS} calls without a result`, 413);
    }
    if (this.turn.answer.length + text.length > LIMITS.modelReplyBytes) {
      this.refuse(fact, `would have a reply of over ${LIMITS.modelReplyBytes} characters`, 413);
    }
    const isNew = (call: ToldCall) => !callToStart(this.turn, call, this.startIdOf(call));
    const asked = fact.isInferred ? fact.calls.filter(isNew) : fact.calls;
    const speaks = text !== '' || reasoning.length > 0 || asked.length > 0;
    if (fact.isInferred && !speaks && !usage) return;

    this.show(fact, fact.pieces);
    const place = this.nextStep(fact);
    const run = this.turn.runs.get(place.execution_id);
    const isNextIteration = !run || !fact.isInferred || (run.isAnswered && speaks);
    let taken = this.recording.callIds;
    const calls = asked.map(({ id, name, argumentsText = '' }, index) => {
      const ids = uniqueCallId(id, (candidate) => taken.has(candidate), `${place.step_id} ${index}`);
      taken = taken.add(ids.call_id);
      return { ...ids, action_name: name, arguments_text: argumentsText };
    });
    const data = {
      ...place,
      step_id: fact.stepId ?? place.step_id,
      iteration: fact.iteration ?? (run?.iteration ?? 0) + (isNextIteration ? 1 : 0),
      text,
      reasoning,
      calls,
      finish_reason: fact.finishReason,
      usage: usage ?? NO_USAGE,
      cost_usd: costUsd,
    };
    this.emit(fact.key, fact, { type: 'StepCompleted', data });
  }

  private startIdOf(told: ToldCall): string | undefined {
    return startIdOf(this.conversationId, this.turn, told);
  }

  /** Every call needs a step that asks for it: the engine's context and its call ids come from steps. */
  private ask(fact: FactOf<'call' | 'result'>): Call {
    const { name } = fact.call;
    if (name === undefined) {
      throw new Refusal(
        422,
        `${fact.field}: toolName or action_name is needed, as no earlier event names this call.`,
      );
    }
    const key = this.nextPreludeId(fact);
    this.step({ ...emptyStep({ ...fact, key }), calls: [{ ...fact.call, name }] });
    return this.turn.openCalls.last() as Call;
  }

  private call(fact: FactOf<'call'>): void {
    const startId = this.startIdOf(fact.call);
    const known = callToStart(this.turn, fact.call, startId);
    if (known === 'repeat') return;
    this.requireOpen(fact);
    const call = known ?? this.ask(fact);
    const { attempt = 1, tool_type, server_name } = fact;
    const args = argumentsOf(fact.call.argumentsText ?? call.argumentsText);
    const data = { ...call.fields, arguments: args, attempt, tool_type, server_name };
    this.emit(startId ?? fact.key, fact, { type: 'ActionStarted', data });
  }

  private result(fact: FactOf<'result'>): void {
    const { call: told } = fact;
    const outcome =
      'error' in fact.outcome
        ? { ...fact.outcome, error: firstBytes(fact.outcome.error, LIMITS.errorBytes) }
        : fact.outcome;
    const content = resultDigest(outcome);
    const id = told.runId ? this.idFor('result', told.id, told.runId, content) : fact.key;
    if (this.recording.eventIds.has(id)) return;
    const call = callToEnd(this.turn, told, this.startIdOf(told)) ?? this.ask(fact);
    if (call.resultDigest === content) return;
    const fields = { ...call.fields, duration_ms: fact.durationMs ?? elapsed(call, fact) };
    const { ending } = this.turn;
    if ('output' in outcome) {
      this.emit(id, fact, {
        type: ending ? 'ActionResultLate' : 'ActionExecuted',
        data: { ...fields, ...outcome },
      });
    } else if (!ending) this.emit(id, fact, { type: 'ActionFailed', data: { ...fields, ...outcome } });
  }

  private end(fact: FactOf<'end'>): void {
    const { ending, executionId, openCalls, answer, totals } = this.turn;
    const { type } = fact;
    // A member's run ends with the result of the call that opened it. Some loops send `done` after `error`.
    if (this.runOf(fact) !== executionId || ending === type) return;
    if (ending === 'ThreadFailed' && type === 'ThreadCompleted') return;
    this.requireOpen(fact);

    for (const call of openCalls.values()) {
      const reason = type === 'ThreadStopped' ? 'stopped' : 'outcome_unknown';
      const error = 'The thread ended before a result was recorded for this call.';
      const data = { ...call.fields, reason, error, duration_ms: elapsed(call, fact) } as const;
      this.emit(this.nextPreludeId(fact), fact, { type: 'ActionFailed', data });
    }
    const spent = {
      usage: fact.usage ?? totals?.usage ?? NO_USAGE,
      cost_usd: fact.costUsd ?? totals?.cost_usd ?? null,
    };
    const text = fact.text === undefined ? answer || null : fact.text;
    if (type === 'ThreadCompleted')
      return this.emit(fact.key, fact, { type, data: { response: text, ...spent } });
    const reason = firstBytes(
      fact.reason ?? (type === 'ThreadStopped' ? 'stopped' : 'error'),
      LIMITS.errorBytes,
    );
    const data = { reason, partial_text: text ?? undefined, ...spent };
    if (type === 'ThreadStopped') return this.emit(fact.key, fact, { type, data });
    this.emit(fact.key, fact, {
      type,
      data: { ...data, error: firstBytes(fact.error ?? reason, LIMITS.errorBytes) },
    });
  }
}

function elapsed({ startedAt }: Call, { time }: Origin): number {
  return Math.max(0, time - (startedAt ?? time));
}
