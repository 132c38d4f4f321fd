import { hash } from 'node:crypto';
import { Map, OrderedMap, Set } from 'immutable';
import { addTotals, endsThread, resultDigest } from '@threadlog/events';
import type { CallFields, Draft, EventData, Totals } from '@threadlog/events';
import { cutOf } from '@threadlog/turn';
import type { Cut } from '@threadlog/turn';
import { digestArguments } from './facts';
import type { FactOf } from './facts';

/** What recording needs to know of a conversation: a fold of its log. */
export interface Recording {
  eventIds: Set<string>;
  callIds: Set<string>;
  turns: Map<string, OutsideTurn>;
  /** The turn of each thread's own run. */
  turnOfRun: Map<string, string>;
  /** Recorded messages whose thread has not started, oldest first. */
  waiting: readonly string[];
  openTurnId?: string;
}

export interface OutsideTurn {
  id: string;
  external: boolean;
  messageDigest: string;
  messageBytes: number;
  agent?: string;
  /** The thread's own run, once it has started. */
  executionId?: string;
  ending?: FactOf<'end'>['type'];
  /** Its loop has let go of it until someone approves a call. */
  isPaused?: boolean;
  runs: Map<string, OutsideRun>;
  /** What the thread's own run has said since it last called a tool. */
  answer: string;
  /** Why that run's last step was cut off, if it was. */
  cutBy?: Cut;
  /** Of the steps that reported any. */
  totals?: Totals;
  openCalls: OrderedMap<string, ReportedCall>;
  closedCalls: Map<string, ReportedCall>;
  /** Call ids: by the provider's id, the one that closed last; and by the id of their ActionStarted. */
  lastClosed: Map<string, string>;
  starts: Map<string, string>;
}

export interface OutsideRun extends Pick<
  EventData<'StepCompleted'>,
  'agent' | 'provider' | 'model' | 'iteration'
> {
  steps: number;
  /** A result has come since, so whatever the model says next is another iteration. */
  isAnswered: boolean;
}

export interface ReportedCall {
  fields: CallFields;
  providerId: string;
  argumentsText: string;
  argumentsDigest: string;
  startedAt?: number;
  resultDigest?: string;
}

export type RecordedEvent = Draft & { id: string; time: string };

export const NOTHING_RECORDED: Recording = {
  eventIds: Set(),
  callIds: Set(),
  turns: Map(),
  turnOfRun: Map(),
  waiting: [],
};

export const digest = (text: string) => hash('sha256', text);

export function evolve(before: Recording, event: RecordedEvent): Recording {
  const recording = { ...before, eventIds: before.eventIds.add(event.id) };
  const id = event.turnid ?? event.id;
  const turn = event.type === 'MessageReceived' ? newTurn(id, event.data) : recording.turns.get(id);
  if (!turn) return recording;
  recording.turns = recording.turns.set(id, {
    ...evolveTurn(turn, event),
    isPaused: isPausedAfter(turn, event),
  });
  switch (event.type) {
    case 'MessageReceived':
      return turn.external ? { ...recording, waiting: [...recording.waiting, id] } : recording;
    case 'ThreadStarted': {
      const waiting = recording.waiting.filter((other) => other !== id);
      return {
        ...recording,
        waiting,
        openTurnId: id,
        turnOfRun: recording.turnOfRun.set(event.data.execution_id, id),
      };
    }
    case 'StepCompleted':
      return {
        ...recording,
        callIds: event.data.calls.reduce((ids, call) => ids.add(call.call_id), recording.callIds),
      };
    default:
      return endsThread(event) ? { ...recording, openTurnId: undefined } : recording;
  }
}

function isPausedAfter({ external, isPaused = false }: OutsideTurn, event: RecordedEvent): boolean {
  if (event.type === 'ThreadReleased') return external;
  // A request may break off while it stops a paused turn, and its retry must still find the turn paused.
  const isBeingStopped = event.type === 'ActionFailed' && event.data.reason === 'stopped';
  return isPaused && isBeingStopped;
}

function newTurn(
  id: string,
  { content, agent, external = false }: EventData<'MessageReceived'>,
): OutsideTurn {
  const message = {
    id,
    external,
    agent,
    messageDigest: digest(content),
    messageBytes: Buffer.byteLength(content),
  };
  const calls: Pick<OutsideTurn, 'openCalls' | 'closedCalls'> = {
    openCalls: OrderedMap(),
    closedCalls: Map(),
  };
  return { ...message, ...calls, runs: Map(), answer: '', lastClosed: Map(), starts: Map() };
}

function evolveTurn(turn: OutsideTurn, event: RecordedEvent): OutsideTurn {
  switch (event.type) {
    case 'ThreadStarted':
      return { ...turn, agent: event.data.agent, executionId: event.data.execution_id };
    case 'StepCompleted':
      return addStep(turn, event.data);
    case 'ActionStarted': {
      const { call_id } = event.data;
      const call = turn.openCalls.get(call_id);
      if (!call) return turn;
      const openCalls = turn.openCalls.set(call_id, { ...call, startedAt: Date.parse(event.time) });
      return { ...turn, openCalls, starts: turn.starts.set(event.id, call_id) };
    }
    case 'ActionExecuted':
    case 'ActionFailed':
    case 'ActionResultLate':
      return closeCall(turn, event.data.call_id, resultDigest(event.data));
    default:
      return endsThread(event) ? { ...turn, ending: event.type, answer: '' } : turn;
  }
}

function addStep(turn: OutsideTurn, step: EventData<'StepCompleted'>): OutsideTurn {
  const { execution_id, agent, provider, model, iteration, text, calls, usage, cost_usd } = step;
  const before = turn.runs.get(execution_id);
  const isAnswered = text === '' && calls.length === 0 && (before?.isAnswered ?? false);
  const run = { agent, provider, model, iteration, steps: (before?.steps ?? 0) + 1, isAnswered };
  const openCalls = calls.reduce(
    (open, { call_id, provider_call_id: providerId = call_id, action_name, arguments_text: argumentsText }) =>
      open.set(call_id, {
        fields: { call_id, action_name, execution_id, agent, iteration },
        providerId,
        argumentsText,
        argumentsDigest: digestArguments(argumentsText),
      }),
    turn.openCalls,
  );
  let { answer, cutBy, totals } = turn;
  if (execution_id === turn.executionId) {
    answer = calls.length > 0 ? '' : answer + text;
    cutBy = cutOf(step.finish_reason);
  }
  if (cost_usd !== null || Object.values(usage).some((tokens) => tokens > 0)) {
    totals = totals ? addTotals(totals, step) : { usage, cost_usd };
  }
  return { ...turn, runs: turn.runs.set(execution_id, run), openCalls, answer, cutBy, totals };
}

function closeCall(turn: OutsideTurn, callId: string, resultDigest: string): OutsideTurn {
  const call = turn.openCalls.get(callId) ?? turn.closedCalls.get(callId);
  if (!call) return turn;
  const { execution_id } = call.fields;
  const run = turn.runs.get(execution_id);
  return {
    ...turn,
    runs: run ? turn.runs.set(execution_id, { ...run, isAnswered: true }) : turn.runs,
    openCalls: turn.openCalls.delete(callId),
    closedCalls: turn.closedCalls.set(callId, { ...call, resultDigest }),
    lastClosed: turn.lastClosed.set(call.providerId, callId),
  };
}
