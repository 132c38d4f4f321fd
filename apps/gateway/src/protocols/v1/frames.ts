import { pick } from 'es-toolkit/object';
import type { ChatFrame } from '@threadlog/api/client';
import type { ThreadlogEvent } from '@threadlog/events';
import { enginePreview } from '@threadlog/history';
import { BETWEEN_ANSWERS, cutOf, isLeftToPerson, spoken, textToAppend } from '@threadlog/turn';
import type { Change, TurnFollower } from '@threadlog/turn';
import { gateOfEvent, pendingGate, waitingCall } from '../../api/present';
import { attachedFile, reportingCall, sleepingCall } from '../../api/present-calls';

export interface ChatView {
  thread_id: string;
  servesV1Page: boolean;
  follower: TurnFollower;
  /** Calls that were running before the client began to listen. */
  missedStarts?: ReadonlySet<string>;
}

/** Frames that depend on what this stream has seen, and so have no id. They come before those of their event. */
export function framesWithoutId(changes: Change[], view: ChatView): ChatFrame[] {
  const { thread_id, servesV1Page, follower, missedStarts } = view;
  return changes.flatMap((change): ChatFrame | [] => {
    // v1 never sent these, and its page cuts or doubles a reply that has them.
    if (change.type === 'text' && !servesV1Page) {
      const isShown = change.kind === 'text' && change.isStreamed && follower.isOwn(change.run);
      return isShown ? { type: 'stream_chunk', content: textToAppend(change), thread_id } : [];
    }
    if (change.type === 'steered' && change.followsAnswer && !servesV1Page)
      return { type: 'stream_chunk', content: BETWEEN_ANSWERS, thread_id };
    if (change.type === 'call_progress')
      return { type: 'tool_progress', ...reportingCall(change), thread_id };
    if (change.type !== 'call_ended') return [];
    // v1's page ignores the end of a call whose start it has not seen.
    const { id: call_id, name, startedAt } = change.call;
    const lacksStart = change.isFirstResult && (startedAt === undefined || missedStarts?.has(call_id));
    return lacksStart ? { type: 'tool_started', name, call_id, thread_id } : [];
  });
}

/** A frame's id is its place in this list, so the list must follow from the log alone, and may only grow at its end. */
export function framesWithId(event: ThreadlogEvent, changes: Change[], view: ChatView): ChatFrame[] {
  const frames = [
    ...framesOfEvent(event, view),
    ...changes.flatMap((change) => framesOfChange(change, view)),
  ];
  // After a reload v1's page knows only the oldest gate. A stop cancels them all, one after another.
  const announcesNext = event.type === 'GateResolved' && !view.follower.turn.isStopping;
  const nextGate = announcesNext ? view.follower.turn.gates.first() : undefined;
  if (nextGate) frames.push(...gateFrames(nextGate));
  // At this status the page stops following calls, so none may be running.
  if (changes.some(({ type }) => type === 'paused') && view.follower.turn.gates.size > 0)
    frames.push({ type: 'status', message: 'Awaiting approval', thread_id: view.thread_id });
  return frames;
}

/** Those of an event that need not belong to the open turn. Their ids follow the same rule. */
export function framesBesideTurn({
  type,
  data,
  turnid: turn_id = '',
  subject: thread_id,
}: ThreadlogEvent): ChatFrame[] {
  if (type === 'ConversationAssigned') return [{ type: 'assigned', to: data.to, thread_id }];
  if (type !== 'MessageReceived' || !data.job) return [];
  const { action_name: name, call_id, outcome } = data.job;
  return [{ type: 'job_reported', name, call_id, outcome, turn_id, thread_id }];
}

function framesOfChange(change: Change, { thread_id }: ChatView): ChatFrame[] {
  if (change.type === 'call_sleeping') return [{ type: 'tool_sleeping', ...sleepingCall(change), thread_id }];
  if (change.type !== 'file_attached') return [];
  return [{ type: 'tool_file', ...attachedFile(thread_id, change), thread_id }];
}

function framesOfEvent(event: ThreadlogEvent, { thread_id, servesV1Page, follower }: ChatView): ChatFrame[] {
  const say = (type: 'thinking' | 'status' | 'error', message: string): ChatFrame => ({
    type,
    message,
    thread_id,
  });
  switch (event.type) {
    case 'ThreadStarted':
      return event.data.by_person ? [] : [say('thinking', 'Processing...')];
    case 'StepCompleted': {
      const reasoning = spoken(event.data).reasoning.filter(Boolean).join('\n\n');
      return reasoning ? [say('thinking', enginePreview(reasoning))] : [];
    }
    // v1's page shows this beside its spinner, and keeps following the turn.
    case 'StepWaiting':
      return [say('thinking', "Waiting for the model's provider...")];
    case 'StepResumed':
      return [say('thinking', 'Processing...')];
    case 'ActionStarted': {
      const { action_name: name, call_id, attempt } = event.data;
      return attempt === 1 ? [{ type: 'tool_started', name, call_id, thread_id }] : [];
    }
    case 'ActionWaiting':
      return [{ type: 'tool_waiting', ...waitingCall(event.data), thread_id }];
    case 'ActionExecuted':
    case 'ActionFailed': {
      const call = { name: event.data.action_name, call_id: event.data.call_id, thread_id };
      const completed = { type: 'tool_completed', ...call, duration_ms: event.data.duration_ms } as const;
      if (event.type === 'ActionFailed')
        return [{ ...completed, success: false, error: enginePreview(event.data.error) }];
      return [
        { ...completed, success: true },
        { type: 'tool_result', ...call, preview: enginePreview(event.data.output) },
      ];
    }
    case 'ConversationAssigned':
      return framesBesideTurn(event);
    case 'GatePaused':
      return gateFrames(event);
    case 'GateResolved': {
      const { gate_id: request_id, action_name: tool_name, resolution } = event.data;
      const gate = { request_id, gate_name: 'approval', tool_name, thread_id };
      return [
        { type: 'gate_resolved', ...gate, resolution, message: `Gate ${resolution.replace('_', ' ')}.` },
      ];
    }
    case 'ThreadCompleted':
      if (isLeftToPerson(follower.turn)) return [say('status', 'Awaiting a person'), say('status', 'Done')];
      return [
        {
          type: 'response',
          content: event.data.response ?? '',
          finish_reason: cutOf(event.data.finish_reason),
          replied_by: event.data.replied_by,
          thread_id,
        },
        say('status', 'Done'),
      ];
    case 'ThreadFailed':
      // At "Done" without a reply, v1's page reloads its history, which wipes the error. This ends the turn for it too.
      return [say('error', event.data.error), say('status', servesV1Page ? 'Interrupted' : 'Done')];
    case 'ThreadStopped':
      return [say('status', 'Interrupted'), say('status', 'Done')];
    default:
      return [];
  }
}

function gateFrames(event: ThreadlogEvent<'GatePaused'>): ChatFrame[] {
  const gate = pendingGate(gateOfEvent(event));
  const asked = pick(gate, ['request_id', 'tool_name', 'description', 'parameters', 'thread_id']);
  return [
    { type: 'approval_needed', ...asked, allow_always: gate.resume_kind.Approval.allow_always },
    { type: 'gate_required', ...gate },
  ];
}
