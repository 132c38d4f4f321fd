import { hash } from 'node:crypto';
import { flatten } from 'es-toolkit/array';
import { List, Map, Set } from 'immutable';
import type {
  BodyRef,
  CallFields,
  Claims,
  Draft,
  EventData,
  FailureReason,
  NotePointer,
  Owner,
  RequestedCall,
  Resolution,
  StoredFile,
  ThreadlogEvent,
  Totals,
  Wait,
} from '@threadlog/events';
import type { Cut } from '@threadlog/turn';
import type { Kept } from './context/kept-turns';
import type { TurnMessages } from './messages';

export interface Conversation {
  id: string;
  /** Absent until the first event, and until a fork is whole. Without one, it takes no command and no event. */
  owner?: Owner;
  version: number;
  erased: boolean;
  queue: List<QueuedMessage>;
  queuedBytes: number;
  thread?: Thread;
  /** Messages that an edit took out of the queue, until the log says that they are withdrawn. */
  leaving: List<string>;
  past: List<PastTurn>;
  released?: Released;
  /** Those that have had a thread here. */
  agents: Set<string>;
  /** Each covers those before it. The earlier ones serve again if an edit reaches into the latest. */
  summaries: List<Summary>;
  /** The hashes of the parts of instructions whose texts its steps hold. */
  storedInstructions: Set<string>;
  /** By agent, the tools that its latest searches found, oldest first. */
  foundTools: Map<string, readonly string[]>;
  /** By `windowKey`, the characters that a model was found to take. */
  windows: Map<string, number>;
  /** Every message by its turn's id, and every imported `user` row by its own. */
  messages: Map<string, KnownMessage>;
  lastMessage?: KnownMessage;
  /** The latest turn for each of a page's own ids. */
  pageTurns: Map<string, string>;
  /** By id, the calls that take their result from outside, also after they have ended. */
  outsideCalls: Map<string, OutsideCall>;
  /** Their ids, by the hash of each token that was given out. */
  callbacks: Map<string, string>;
  callIds: Set<string>;
  closedGates: Map<string, ClosedGate>;
  /** The `approvalKey` of each tool that a person approved for the whole conversation, by the gate's id. */
  alwaysApproved: Map<string, string>;
  /** The open turns that stand still until an operator releases them. */
  heldTurns: Set<string>;
  /** The version at which its owner deleted it from their view. */
  hiddenAt?: number;
  assignment?: Assignment;
  /** Those of the last message that an end user sent. */
  lastClaims?: Claims;
  /** By call, when each background job that has yet to report is given up. */
  openJobs: Map<string, number>;
  /** How many jobs have reported since a person or a mission last sent a message. */
  jobsInARow: number;
  /** Those that its latest turn with a memory had. */
  notes: readonly NotePointer[];
}

export interface Assignment {
  isWithPerson: boolean;
  /** The last that it was assigned to. */
  agent?: string;
  version: number;
  /** The agent's `access` is known to admit these. */
  claims?: Claims;
}

export type ClosedGate = EventData<'GateResolved'> & Pick<Gate, 'approvers'> & { approvalKey?: string };

export type QueuedMessage = EventData<'MessageReceived'> & {
  turnId: string;
  version: number;
  isSuperseded?: boolean;
};

/** Enough to tell a retry from a reused id, and to place an edit. */
export type KnownMessage = Pick<QueuedMessage, 'turnId' | 'version' | 'files' | 'replaces'> & {
  contentDigest: string;
  /** `onMessage` changed or blocked it, so what was sent is not known. */
  isRewritten?: boolean;
  /** The turn that it has joined, as a steer. */
  joined?: string;
};

export const digestOf = (text: string) => hash('sha256', text, 'base64');

export type Summary = Pick<EventData<'ContextCompacted'>, 'turns' | 'summary'>;

/** The oldest turns, of which `past` has only the places. */
export interface Released {
  turns: number;
  /** By `roomKey`, what requests still show of them. */
  kept: Map<string, Kept>;
  /** An event has changed them since, so this state must not be used. */
  isOutdated?: boolean;
}

export interface PastTurn {
  /** Of its message. */
  version: number;
  /** What the model is shown of it. */
  messages: TurnMessages;
  /** The tools that ran in it, those of members too. */
  effects: readonly Effect[];
  /** Its message, if that was a job's. No edit takes it back. */
  jobReport?: string;
  isSuperseded?: boolean;
}

export interface Effect {
  name: string;
  /** What it ran with. */
  argumentsText: string;
  askedText: string;
  /** `onCall` changed the arguments, perhaps to what the model must not see. */
  isHooked?: boolean;
  outcome: 'succeeded' | 'failed' | 'unknown';
}

export interface OutsideCall {
  kind: Wait;
  turnId: string;
  fields: CallFields;
  startedAt: number;
  /** Of the result that was supplied, to tell a repeat from another. */
  resultDigest?: string;
  /** `onResult` changed that result, so what was sent is not known. */
  isRewritten?: boolean;
  hasLateResult?: boolean;
  /** Set for a background job, until it has reported. */
  origin?: JobOrigin;
}

/** What a job's turn takes over from the one that started it. */
export interface JobOrigin extends Pick<
  QueuedMessage,
  'tools' | 'roles' | 'context' | 'page' | 'mission_chain'
> {
  agent: string;
  version: number;
  arguments: unknown;
}

export interface Thread {
  turnId: string;
  /** Absent if another program appended a `ThreadStarted` with no `MessageReceived` before it. */
  message?: QueuedMessage;
  startVersion: number;
  /** Run by an outside loop, which records its events. */
  external: boolean;
  /** The engine that may start its steps and tools. */
  owner?: string;
  /** How often it was started, or it or one of its steps was resumed. */
  starts: number;
  /** Since an engine that was taken for dead last proved to be alive. */
  takeovers: number;
  stopRequestedBy?: string;
  /** An edit or a deletion has stopped it, and no `ThreadStopRequested` says so yet. */
  isStopUnannounced?: boolean;
  isSuperseded?: boolean;
  /** It was begun for a person, or handed to one, so no model is asked. */
  isWithPerson?: boolean;
  /** Its page answered the last call only with the next message, so nobody would see another step. */
  hasPageMovedOn?: boolean;
  /** The conversation's `notes` are this turn's. */
  hasRecalled?: boolean;
  grantedTools?: readonly string[];
  missionChain: readonly string[];
  /** Set if an end user sent its message. */
  endUser?: Claims;
  /** The thread's own agent first, then members in the order of their start. */
  runs: readonly [Run, ...Run[]];
  actions: Map<string, Action>;
  /** By fingerprint, how many calls have started. */
  startedCalls: Map<string, number>;
  totals: Totals;
}

/** One run of one agent. */
export interface Run {
  executionId: string;
  agent: string;
  input: string;
  /** From the thread's agent down to this one. */
  chain: readonly string[];
  /** The call that delegated to it. */
  parentCallId?: string;
  steps: readonly Step[];
  steers: readonly Steer[];
  /** A call that has won a handoff, which follows once its step's other calls have ended. */
  dueHandoff?: { to: string; callId: string };
  /** How often it was handed over, and how many steps it had by the last time. An agent's limits are for its own part. */
  handedOver?: { count: number; steps: number };
  open: OpenCalls;
  /** Set once its next step has waited for a provider. */
  wait?: StepWait;
  /** What stands for its first steps in requests. */
  summary?: { steps: number; text: string };
  /** Set once the call that delegated to it has a result. */
  hasEnded?: boolean;
  /** What a member, or an agent since it was handed the run, has spent with its members. */
  totals: Totals;
  clock: RunClock;
}

export type Steer = EventData<'MessageJoined'>;

export interface StepWait extends Pick<EventData<'StepWaiting'>, 'models' | 'error'> {
  /** How often this step has waited. */
  count: number;
  retryAt: number;
  givesUpAt: number;
  /** The step is being tried again. */
  isOver?: boolean;
}

/** How long a run had taken at the time `since`. */
export interface RunClock {
  spentMs: number;
  since: number;
  /** Open gates and awaited results, its own and its members', and a hold. */
  waits: number;
}

/**
 * A run's calls that have no result yet, each list in the model's order.
 * They are kept sorted, so that a decision need not look at every call of a large step.
 */
export interface OpenCalls {
  waiting: readonly Action[];
  atGate: readonly Action[];
  started: readonly Action[];
  /** The calls whose result must come from outside. */
  awaited: readonly Action[];
}

export type Step = EventData<'StepCompleted'>;

export interface Action {
  call: RequestedCall;
  /** Its place among the thread's calls. */
  order: number;
  executionId: string;
  agent: string;
  iteration: number;
  gate?: Gate;
  /** An approver's edit, or what an outside loop says that the tool ran with. */
  laterArguments?: unknown;
  /** What `onCall` gave the tool's schema in place of the model's arguments. */
  hookArguments?: unknown;
  /** How often the tool was started. */
  attempts: number;
  /** Its first start. */
  start?: Terms & { equalCallsBefore: number };
  startedAt?: number;
  memberExecutionId?: string;
  /** Set once it waits for its result from outside, and while it sleeps. */
  wait?: { kind: Wait; expiresAt: number } | { kind: 'sleep'; expiresAt: number; step: string };
  /** Set if it was started as a durable tool. */
  durable?: DurableCall;
  handoff?: string;
  attachments?: readonly Pick<EventData<'FileAttached'>, 'step' | 'file'>[];
  result?: ActionResult;
  /** What a page sent with its decision or its result. */
  fromPage?: Pick<EventData<'ActionExecuted'>, 'new_page' | 'ends_turn'>;
  /** How often this call has had this result, with no progress between, if more than once. */
  repeats?: number;
}

export interface DurableCall {
  steps: Map<string, ToolStep>;
  valueBytes: number;
  /** Up to its last sleep. */
  ranMs: number;
  /** Its sleep is over, and it has yet to start again. */
  hasWoken?: boolean;
}

export interface ToolStep {
  attempts: number;
  startedAt: number;
  sleepsUntil?: number;
  end?: ToolStepEnd;
}

export type ToolStepEnd = Pick<ThreadlogEvent, 'version'> & Draft<'ToolStepCompleted' | 'ToolStepFailed'>;

/** What a call is approved or started with. */
export interface Terms {
  /** What the tool gets. */
  arguments: unknown;
  toolVersion?: string;
}

export interface Gate extends Terms {
  id: string;
  expiresAt: number;
  approvers?: string[];
  resolution?: Resolution;
  resolvedBy?: string | null;
  reason?: string;
  isEdited?: boolean;
  /** The edit as it was sent, if the schema added to it. */
  sentArguments?: unknown;
  /** How its tool had changed, if that closed it. */
  outdated?: string;
}

export type ActionResult =
  | { output: string; ref?: BodyRef; cutBy?: Cut; files?: StoredFile[]; foundTools?: string[] }
  | { error: string; reason: FailureReason };

export function newConversation(id: string): Conversation {
  return {
    id,
    version: 0,
    erased: false,
    queue: List(),
    queuedBytes: 0,
    leaving: List(),
    past: List(),
    agents: Set(),
    summaries: List(),
    storedInstructions: Set(),
    foundTools: Map(),
    windows: Map(),
    messages: Map(),
    pageTurns: Map(),
    outsideCalls: Map(),
    callbacks: Map(),
    callIds: Set(),
    closedGates: Map(),
    alwaysApproved: Map(),
    heldTurns: Set(),
    openJobs: Map(),
    jobsInARow: 0,
    notes: [],
  };
}

export function runOf(thread: Thread, { executionId }: Action): Run {
  return thread.runs.find((run) => run.executionId === executionId) ?? thread.runs[0];
}

/** In the order in which the step asked for them. */
export function actionsOf(thread: Thread, { calls }: Pick<Step, 'calls'>): Action[] {
  return calls.map(({ call_id }) => thread.actions.get(call_id)).filter((action) => action !== undefined);
}

/** Approving a tool clears neither another agent's tool of that name, nor another version of it. */
export function approvalKey({ agent, call }: Action, toolVersion = ''): string {
  return `${agent} ${call.action_name} ${toolVersion}`;
}

export function isAlwaysApproved({ alwaysApproved }: Conversation, key: string | undefined): boolean {
  return key !== undefined && alwaysApproved.includes(key);
}

/** An agent's instructions and tools take up part of its model's window. */
export const windowKey = (agent: string, model: string) => `${agent} ${model}`;

/** From the thread's own run down to this one. */
export function lineOf(thread: Thread, run: Run): Run[] {
  const delegation = run.parentCallId && thread.actions.get(run.parentCallId);
  return delegation ? [...lineOf(thread, runOf(thread, delegation)), run] : [run];
}

export function openRuns(thread: Thread): Run[] {
  return thread.runs.filter((run) => !run.hasEnded);
}

export function hasOpenCalls({ open }: Run): boolean {
  return open.waiting.length + open.atGate.length + open.started.length + open.awaited.length > 0;
}

export function actionsAtGates(thread: Thread): (Action & { gate: Gate })[] {
  return flatten(openRuns(thread).map((run) => run.open.atGate)).filter(isAtGate);
}

export function awaitedActions(thread: Thread): AwaitedAction[] {
  return flatten(openRuns(thread).map((run) => run.open.awaited)).filter(isAwaited);
}

export type AwaitedAction = Action & Required<Pick<Action, 'wait'>>;

export function isAwaited(action: Action): action is AwaitedAction {
  return action.wait !== undefined && !action.result;
}

/** Among its agent's `maxParallel`. A call that has slept must wait for one again. */
export const holdsPlace = ({ attempts, durable }: Action) => attempts > 0 && !durable?.hasWoken;

export function isAtGate(action: Action): action is Action & { gate: Gate } {
  return action.gate !== undefined && !action.gate.resolution;
}

export function isApproval(resolution: Resolution | undefined): boolean {
  return resolution === 'approved' || resolution === 'approved_always';
}

/** The step with which a run has answered, if it has. */
export function finalStep(run: Run): Step | undefined {
  const step = run.steps.at(-1);
  const isSteered = (run.steers.at(-1)?.iteration ?? 0) > run.steps.length;
  return step?.calls.length === 0 && !isSteered ? step : undefined;
}

/** Any other run has spent what its thread has. */
export const hasOwnTotals = ({ parentCallId, handedOver }: Run) => Boolean(parentCallId ?? handedOver);

/** Those since it was last handed over. */
export const stepsOfAgent = ({ steps, handedOver }: Run) =>
  handedOver ? steps.slice(handedOver.steps) : steps;

export const claimsIn = ({
  roles,
  context = {},
}: Pick<QueuedMessage, 'roles' | 'context'>): Claims | undefined => roles && { roles, context };

export function needsStep(run: Run): boolean {
  return !finalStep(run) && !hasOpenCalls(run);
}

export function waitsForModel(run: Run): run is Run & { wait: StepWait } {
  return run.wait !== undefined && !run.wait.isOver;
}

/** Whether the turn that is running, or else the next to start, is held. */
export function isHeld(conversation: Conversation): boolean {
  const { heldTurns, thread } = conversation;
  if (heldTurns.isEmpty()) return false;
  const turn = thread ?? nextMessage(conversation);
  return turn !== undefined && heldTurns.has(turn.turnId);
}

/** Whether its sender has deleted the conversation since. An admin may still write to one that is hidden. */
export const wasDeleted = ({ hiddenAt = 0 }: Conversation, { version }: QueuedMessage) => version < hiddenAt;

export function nextMessage(conversation: Conversation): QueuedMessage | undefined {
  return conversation.queue.find((message) => !message.external);
}

export function bytesOf(message: EventData<'MessageReceived'>): number {
  const {
    content,
    tools = [],
    roles,
    context,
    client_tools,
    page_context = '',
    blocked_reply = '',
    reply = '',
  } = message;
  const claims = roles ? JSON.stringify([roles, context]) : '';
  const ofPage = page_context + (client_tools ? JSON.stringify(client_tools) : '');
  const values = [message.page, message.metadata, message.output_schema].map((json) => JSON.stringify(json));
  return (
    Buffer.byteLength(content + blocked_reply + reply) +
    Buffer.byteLength(tools.join() + claims + ofPage + values.join(''))
  );
}
