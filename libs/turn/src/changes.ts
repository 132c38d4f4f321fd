import type { EventData, StoredFile, ThreadlogEvent } from '@threadlog/events';
import { haveSameArguments } from './arguments';
import type { Remainder } from './closing-text';
import type { TextKind } from './drafts';
import type { FollowedToolStep } from './tool-steps';
import { isLeftToPerson, isOpen, isTurnPaused, runOf } from './turn';
import type { FollowedCall, Ending, FollowedRun, FollowedTurn } from './turn';

export type CallResult = ThreadlogEvent<'ActionExecuted' | 'ActionFailed'>;

export interface TextChange extends Remainder {
  type: 'text';
  kind: TextKind;
  run: FollowedRun;
  stepId: string;
  /** It belongs to a text that came in deltas. If not, the log alone gave it. */
  isStreamed: boolean;
}

export interface GateChange {
  type: 'gate_opened' | 'gate_closed';
  run: FollowedRun;
  call: FollowedCall;
  gateId: string;
  /** With these, the gate is not for the conversation's owner to answer. */
  approvers?: string[];
}

export interface StepWaitChange {
  type: 'step_waiting' | 'step_resumed';
  run: FollowedRun;
  wait: EventData<'StepWaiting'>;
}

/** What has just happened in a turn. A protocol gives these its own names. */
export type Change =
  | TextChange
  | { type: 'step_completed'; run: FollowedRun; step: EventData<'StepCompleted'> }
  | { type: 'call_asked' | 'call_edited' | 'call_started'; run: FollowedRun; call: FollowedCall }
  | { type: 'call_waiting'; run: FollowedRun; call: FollowedCall; wait: EventData<'ActionWaiting'> }
  | { type: 'call_sleeping'; run: FollowedRun; call: FollowedCall; until: string }
  /** What an open call last said of its work. It is not stored, so a reader may miss any. */
  | { type: 'call_progress'; run: FollowedRun; call: FollowedCall; value: unknown }
  /** A step or a sleep of a durable tool has begun or ended. */
  | { type: 'tool_step'; run: FollowedRun; call: FollowedCall; step: FollowedToolStep }
  | { type: 'file_attached'; run: FollowedRun; call: FollowedCall; file: StoredFile }
  /** With `followsAnswer`, the model had just answered, and no call stands between that text and the next. */
  | { type: 'steered'; steer: EventData<'MessageJoined'>; followsAnswer: boolean }
  /** The turn's message is from a background job, and from no person. */
  | { type: 'job_reported'; job: NonNullable<EventData<'MessageReceived'>['job']> }
  | { type: 'handed_over'; to: string }
  | GateChange
  /** A wait also ends with its run or its turn, and then has no change of its own. */
  | StepWaitChange
  /** An outside loop may record a second result, which replaces the first. */
  | { type: 'call_ended'; run: FollowedRun; call: FollowedCall; result: CallResult; isFirstResult: boolean }
  | { type: 'paused' }
  /** It comes directly before the end. */
  | { type: 'left_to_person' }
  | { type: 'ended'; ending: Ending };

export type ChangeOf<Type extends Change['type']> = Extract<Change, { type: Type }>;

/** All changes but those of text, which depend on the deltas that a reader happened to get. */
export function changesOf(before: FollowedTurn, event: ThreadlogEvent, after: FollowedTurn): Change[] {
  if (after.ending && !before.ending) {
    const ended: Change = { type: 'ended', ending: after.ending };
    return isLeftToPerson(after) ? [{ type: 'left_to_person' }, ended] : [ended];
  }
  if (event.type === 'MessageReceived')
    return event.data.job ? [{ type: 'job_reported', job: event.data.job }] : [];
  if (event.type === 'StepWaiting' || event.type === 'StepResumed') return ofWait(before, event);
  if (event.type === 'MessageJoined')
    return [{ type: 'steered', steer: event.data, followsAnswer: hasJustAnswered(before) }];
  if (event.type === 'ConversationAssigned') return [{ type: 'handed_over', to: event.data.to }];
  const changes = event.type === 'StepCompleted' ? ofStep(event.data, after) : ofCall(before, event, after);
  return isTurnPaused(after) && !isTurnPaused(before) ? [...changes, { type: 'paused' }] : changes;
}

function hasJustAnswered({ runs, ownRunId = '' }: FollowedTurn): boolean {
  return runs.get(ownRunId)?.closingSteps.some(({ text }) => text !== '') ?? false;
}

function ofStep(step: EventData<'StepCompleted'>, turn: FollowedTurn): Change[] {
  const run = runOf(turn, step);
  const calls = step.calls.flatMap(({ call_id }) => turn.calls.get(call_id) ?? []);
  return [
    { type: 'step_completed', run, step },
    ...calls.map((call): Change => ({ type: 'call_asked', run, call })),
  ];
}

function ofWait(turn: FollowedTurn, { type, data }: ThreadlogEvent<'StepWaiting' | 'StepResumed'>): Change[] {
  const run = runOf(turn, data);
  if (type === 'StepWaiting') return [{ type: 'step_waiting', run, wait: data }];
  const wait = turn.waitingSteps.get(data.execution_id);
  return wait ? [{ type: 'step_resumed', run, wait }] : [];
}

function ofCall(before: FollowedTurn, event: ThreadlogEvent, after: FollowedTurn): Change[] {
  const call = 'call_id' in event.data ? after.calls.get(event.data.call_id ?? '') : undefined;
  if (!call) return [];
  const earlier = before.calls.get(call.id);
  const about = { run: runOf(after, { execution_id: call.runId, agent: call.agent }), call };
  const changes: Change[] = [];
  if (!earlier) changes.push({ type: 'call_asked', ...about });
  else if (earlier.laterArguments !== call.laterArguments && !haveSameArguments(earlier, call))
    changes.push({ type: 'call_edited', ...about });

  if (event.type === 'GatePaused' || event.type === 'GateResolved') {
    const { gate_id: gateId } = event.data;
    const isOpening = event.type === 'GatePaused';
    const approvers = (isOpening ? after : before).gates.get(gateId)?.data.approvers;
    changes.push({ type: isOpening ? 'gate_opened' : 'gate_closed', ...about, gateId, approvers });
  }
  // An engine that takes a thread over may start a call again. To a reader it has been running all along.
  if (event.type === 'ActionStarted' && !earlier?.startedAt) changes.push({ type: 'call_started', ...about });
  if (event.type === 'ActionWaiting') changes.push({ type: 'call_waiting', ...about, wait: event.data });
  if (event.type === 'ActionSleeping')
    changes.push({ type: 'call_sleeping', ...about, until: event.data.until });
  if (event.type === 'FileAttached') changes.push({ type: 'file_attached', ...about, file: event.data.file });
  const step =
    call.steps !== earlier?.steps && 'step' in event.data && call.steps?.get(event.data.step ?? '');
  if (step) changes.push({ type: 'tool_step', ...about, step });
  if (event.type === 'ActionExecuted' || event.type === 'ActionFailed')
    changes.push({ type: 'call_ended', ...about, result: event, isFirstResult: !earlier || isOpen(earlier) });
  return changes;
}

/** A call's output, or its error. */
export const textOfResult = ({ type, data }: CallResult) =>
  type === 'ActionExecuted' ? data.output : data.error;

/** For a protocol that can only append: a text that starts over follows as a new paragraph. */
export const textToAppend = ({ text, startsOver }: Remainder) => (startsOver ? `\n\n${text}` : text);
