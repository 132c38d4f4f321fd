import { Map, OrderedMap } from 'immutable';
import type { EventData, StoredFile, ThreadlogEvent, Wait } from '@threadlog/events';
import type { CallArguments } from './arguments';
import type { Said } from './closing-text';
import { isPaused } from './pause';
import type { OpenCall } from './pause';
import { cutOf } from './cut';
import type { Cut } from './cut';
import { withToolStep } from './tool-steps';
import type { ToolSteps } from './tool-steps';

/** One turn, as far as its events go. It keeps no tool's output: those pass by once, as changes. */
export interface FollowedTurn {
  ownRunId?: string;
  runs: Map<string, FollowedRun>;
  /** In the order in which they were asked for. */
  calls: OrderedMap<string, FollowedCall>;
  /** The open ones by id, oldest first. */
  gates: OrderedMap<string, ThreadlogEvent<'GatePaused'>>;
  /** By run, the steps that wait for a provider. */
  waitingSteps: Map<string, EventData<'StepWaiting'>>;
  /** Some call has waited for its result. Other turns need not look at every call to know that they are not paused. */
  hasWaited?: boolean;
  /** The steers that have joined it. */
  steers: readonly EventData<'MessageJoined'>[];
  /** A person has the conversation, so no model answers. */
  isWithPerson?: boolean;
  isStopping?: boolean;
  ending?: Ending;
}

export interface FollowedRun {
  id: string;
  agent: string;
  provider?: string;
  model?: string;
  /** Its steps since its last call, as far as clients may be shown them. */
  closingSteps: readonly Said[];
}

export interface FollowedCall extends CallArguments, Omit<OpenCall, 'status'> {
  id: string;
  name: string;
  agent: string;
  iteration: number;
  status: OpenCall['status'] | 'succeeded' | 'failed';
  toolType?: EventData<'ActionStarted'>['tool_type'];
  serverName?: string;
  /** Known from its step on: if it starts, it waits for the front end. */
  isForClient?: boolean;
  /** Absent for a call that never ran. */
  startedAt?: string;
  /** Set once it has begun to wait for its result from outside, and kept after that came. */
  wait?: { kind: Wait; expiresAt: string };
  /** Set while its durable tool sleeps. */
  sleep?: Pick<EventData<'ActionSleeping'>, 'step' | 'until'>;
  steps?: ToolSteps;
  /** What it has given the user. */
  attachments?: readonly StoredFile[];
}

/** `text` is the reply, or what had been written when the turn was cut short. */
export type Ending =
  | ({ outcome: 'completed'; text: string; cutBy?: Cut } & Pick<
      EventData<'ThreadCompleted'>,
      'usage' | 'cost_usd'
    >)
  | { outcome: 'failed' | 'stopped' | 'erased'; text: string; error: string };

export const NEW_TURN: FollowedTurn = {
  runs: Map(),
  calls: OrderedMap(),
  gates: OrderedMap(),
  waitingSteps: Map(),
  steers: [],
};

/** Takes the events of one turn, from its start. */
export function evolve(turn: FollowedTurn, event: ThreadlogEvent): FollowedTurn {
  switch (event.type) {
    case 'ThreadStarted':
      return { ...withOwnRunAs(turn, event.data), isWithPerson: event.data.by_person };
    case 'ThreadStopRequested':
      return { ...turn, isStopping: true };
    case 'StepCompleted':
      return withStep(turn, event.data);
    case 'StepWaiting':
      return { ...turn, waitingSteps: turn.waitingSteps.set(event.data.execution_id, event.data) };
    case 'StepResumed':
      return withoutWait(turn, event.data.execution_id);
    case 'GatePaused':
      return {
        ...withCall(turn, event.data, { status: 'paused', laterArguments: event.data.arguments }),
        gates: turn.gates.set(event.data.gate_id, event),
      };
    case 'GateResolved': {
      const gate = turn.gates.get(event.data.gate_id);
      if (!gate) return turn;
      const laterArguments = event.data.arguments ?? gate.data.arguments;
      return {
        ...withCall(turn, gate.data, { status: 'waiting', laterArguments }),
        gates: turn.gates.delete(event.data.gate_id),
      };
    }
    case 'ActionStarted': {
      const { arguments: laterArguments, member_execution_id: memberRunId, action_name: agent } = event.data;
      const earlier = event.data.durable ? turn.calls.get(event.data.call_id)?.startedAt : undefined;
      const started = {
        status: 'running',
        startedAt: earlier ?? event.time,
        laterArguments,
        memberRunId,
      } as const;
      const withMember = memberRunId ? withRun(turn, { execution_id: memberRunId, agent }) : turn;
      return withCall(withMember, event.data, started);
    }
    case 'ActionWaiting': {
      const { wait: kind, expires_at: expiresAt } = event.data;
      return {
        ...withCall(turn, event.data, { status: 'paused', wait: { kind, expiresAt } }),
        hasWaited: true,
      };
    }
    case 'ActionSleeping': {
      const { step, until } = event.data;
      return { ...withCall(turn, event.data, { status: 'paused', sleep: { step, until } }), hasWaited: true };
    }
    case 'ToolStepStarted':
    case 'ToolStepCompleted':
    case 'ToolStepFailed': {
      const call = turn.calls.get(event.data.call_id);
      if (!call) return turn;
      const woken =
        isOpen(call) &&
        call.sleep?.step === event.data.step &&
        ({ status: 'waiting', sleep: undefined } as const);
      return withCall(turn, event.data, { steps: withToolStep(call.steps, event), ...woken });
    }
    case 'FileAttached': {
      const { attachments = [] } = turn.calls.get(event.data.call_id) ?? {};
      return withCall(turn, event.data, { attachments: [...attachments, event.data.file] });
    }
    case 'MessageJoined':
      return withOwnRun({ ...turn, steers: [...turn.steers, event.data] }, { closingSteps: [] });
    case 'ConversationAssigned': {
      const { to: agent, call_id } = event.data;
      if (call_id === undefined) return turn;
      if (agent === 'human') return { ...turn, isWithPerson: true };
      return withOwnRun(turn, { agent, provider: undefined, model: undefined });
    }
    case 'ActionExecuted':
      return withCall(turn, event.data, { status: 'succeeded', sleep: undefined });
    case 'ActionFailed':
      return withCall(withoutWait(turn, turn.calls.get(event.data.call_id)?.memberRunId), event.data, {
        status: 'failed',
        sleep: undefined,
      });
    default: {
      const ending = endingOf(event);
      return ending ? { ...turn, ending, waitingSteps: Map() } : turn;
    }
  }
}

function withoutWait(turn: FollowedTurn, runId = ''): FollowedTurn {
  return { ...turn, waitingSteps: turn.waitingSteps.delete(runId) };
}

export function endingOf({ type, data }: ThreadlogEvent): Ending | undefined {
  switch (type) {
    case 'ThreadCompleted':
      return {
        outcome: 'completed',
        text: data.response ?? '',
        cutBy: cutOf(data.finish_reason),
        usage: data.usage,
        cost_usd: data.cost_usd,
      };
    case 'ThreadFailed':
      return { outcome: 'failed', text: data.partial_text ?? '', error: data.error };
    case 'ThreadStopped':
      return { outcome: 'stopped', text: data.partial_text ?? '', error: 'The thread was stopped.' };
    case 'MessageWithdrawn':
      return { outcome: 'stopped', text: '', error: 'The message was withdrawn.' };
    case 'ConversationErased':
      return { outcome: 'erased', text: '', error: 'The conversation was erased.' };
    default:
      return undefined;
  }
}

/** A withdrawal ends a turn too, but never the one that is running. */
export const endsOpenTurn = (event: ThreadlogEvent) =>
  event.type !== 'MessageWithdrawn' && endingOf(event) !== undefined;

export const isOpen = (call: FollowedCall): call is FollowedCall & OpenCall =>
  call.status !== 'succeeded' && call.status !== 'failed';

export function isTurnPaused({ gates, calls, ending, hasWaited }: FollowedTurn): boolean {
  const mayBePaused = gates.size > 0 || hasWaited === true;
  return !ending && mayBePaused && isPaused([...calls.values()].filter(isOpen));
}

/** The calls whose results are awaited from the front end, or from jobs. */
export function callsWaitingFor({ calls }: FollowedTurn, kind: Wait): FollowedCall[] {
  return [...calls.values()].filter((call) => isOpen(call) && call.wait?.kind === kind);
}

/** Whether it has ended with no answer because a person will write one. */
export const isLeftToPerson = ({ isWithPerson, ending }: FollowedTurn) =>
  isWithPerson === true && ending?.outcome === 'completed' && ending.text === '';

/** The open gates that the conversation's owner may answer. */
export function ownersGates({ gates }: FollowedTurn): EventData<'GatePaused'>[] {
  return [...gates.values()].flatMap(({ data }) => (data.approvers ? [] : data));
}

/** What clients may be shown of a step as it happens: nothing, for an agent marked `skipHistory`. */
export function spoken({ skip_history, text, reasoning }: EventData<'StepCompleted'>) {
  return skip_history ? { text: '', reasoning: [] } : { text, reasoning: reasoning.map((part) => part.text) };
}

type NamesRun = { execution_id: string; agent: string; provider?: string; model?: string };

/** The run that an event or a delta names, with what that tells of it. */
export function runOf(
  { runs }: FollowedTurn,
  { execution_id: id, agent, provider, model }: NamesRun,
): FollowedRun {
  const known = runs.get(id);
  const closingSteps = known?.closingSteps ?? [];
  return { id, agent, provider: provider ?? known?.provider, model: model ?? known?.model, closingSteps };
}

function withRun(turn: FollowedTurn, named: NamesRun, change?: Partial<FollowedRun>): FollowedTurn {
  return { ...turn, runs: turn.runs.set(named.execution_id, { ...runOf(turn, named), ...change }) };
}

export function withOwnRunAs(turn: FollowedTurn, named: NamesRun): FollowedTurn {
  return { ...withRun(turn, named), ownRunId: named.execution_id };
}

function withOwnRun(turn: FollowedTurn, change: Partial<FollowedRun>): FollowedTurn {
  const run = turn.runs.get(turn.ownRunId ?? '');
  return run ? { ...turn, runs: turn.runs.set(run.id, { ...run, ...change }) } : turn;
}

function withStep(before: FollowedTurn, step: EventData<'StepCompleted'>): FollowedTurn {
  const { calls, output_json, max_parallel: maxParallel } = step;
  const said = { text: spoken(step).text, calls, output_json };
  const closingSteps = calls.length > 0 ? [] : [...runOf(before, step).closingSteps, said];
  return calls.reduce(
    (turn, call) =>
      withCall(
        turn,
        { ...step, ...call },
        { askedText: call.arguments_text, maxParallel, isForClient: call.for_client },
      ),
    withRun(before, step, { closingSteps }),
  );
}

type NamesCall = Omit<EventData<'ActionStarted'>, 'arguments' | 'attempt' | 'wait'>;

/** It adds a call that it does not know, since an outside loop may log one that no step asked for. */
function withCall(turn: FollowedTurn, named: NamesCall, change: Partial<FollowedCall>): FollowedTurn {
  const { call_id: id, action_name: name, execution_id: runId, agent, iteration } = named;
  const call: FollowedCall = turn.calls.get(id) ?? {
    id,
    name,
    runId,
    agent,
    iteration,
    askedText: '{}',
    status: 'waiting',
  };
  const source = {
    toolType: call.toolType ?? named.tool_type,
    serverName: call.serverName ?? named.server_name,
  };
  return { ...turn, calls: turn.calls.set(id, { ...call, ...source, ...change }) };
}
