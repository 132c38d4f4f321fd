import { Map } from 'immutable';
import { addTotals, isKnownEvent, NO_TOTALS } from '@threadlog/events';
import type { Envelope, EventData, ThreadlogEvent } from '@threadlog/events';
import { messagesOf, plainReply } from './messages';
import { approvalKey, needsStep, newConversation, openActions, openRuns } from './state';
import type { Action, Conversation, Run, Step, Thread } from './state';

export function evolve(before: Conversation, event: Envelope): Conversation {
  const conversation = { ...before, userId: event.userid, version: event.version };
  if (!isKnownEvent(event)) return conversation;
  switch (event.type) {
    case 'ConversationErased':
      return { ...newConversation(before.id), userId: event.userid, version: event.version, erased: true };
    case 'MessageReceived': {
      const turnId = event.turnid ?? event.id;
      return {
        ...conversation,
        queue: conversation.queue.push({ ...event.data, turnId }),
        messages: conversation.messages.set(turnId, event.data.content),
      };
    }
    case 'ThreadStarted':
      return startThread(conversation, event);
    case 'V1RowImported':
      return { ...conversation, past: withV1Row(conversation.past, event.data) };
  }

  const { thread } = conversation;
  if (!thread || thread.turnId !== event.turnid) return conversation;
  switch (event.type) {
    case 'ThreadCompleted':
      return endThread(conversation, thread, thread.runs[0].steps.at(-1)?.text ? null : event.data.response);
    case 'ThreadFailed':
    case 'ThreadStopped':
      return endThread(conversation, thread, event.data.partial_text);
    case 'StepCompleted':
      return {
        ...conversation,
        thread: addStep(thread, event.data),
        callIds: event.data.calls.reduce((ids, call) => ids.add(call.call_id), conversation.callIds),
      };
    case 'GateResolved': {
      const { gate_id, call_id, resolution } = event.data;
      const { closedGates, alwaysApproved } = conversation;
      const cleared = resolution === 'approved_always' && thread.actions.get(call_id);
      return {
        ...conversation,
        thread: evolveThread(thread, event),
        closedGates: closedGates.set(gate_id, event.data),
        alwaysApproved: cleared ? alwaysApproved.add(approvalKey(cleared)) : alwaysApproved,
      };
    }
    default:
      return { ...conversation, thread: evolveThread(thread, event) };
  }
}

/** v1 kept no arguments, so the model is shown only what was said. */
function withV1Row(
  past: Conversation['past'],
  { role, content }: EventData<'V1RowImported'>,
): Conversation['past'] {
  if (role === 'user') return past.push([{ role, text: content }]);
  if (role !== 'assistant') return past;
  return past.pop().push([...(past.last() ?? []), plainReply(content)]);
}

function startThread(conversation: Conversation, event: ThreadlogEvent<'ThreadStarted'>): Conversation {
  const { agent, execution_id, engine_id } = event.data;
  const turnId = event.turnid ?? event.id;
  const message = conversation.queue.find((queued) => queued.turnId === turnId);
  const thread: Thread = {
    turnId,
    startVersion: event.version,
    external: engine_id === undefined,
    owner: engine_id,
    claims: 1,
    takeovers: 0,
    grantedTools: message?.tools,
    runs: [{ executionId: execution_id, agent, input: message?.content ?? '', chain: [agent], steps: [] }],
    actions: Map(),
    totals: NO_TOTALS,
  };
  return { ...conversation, thread, queue: conversation.queue.filter((queued) => queued !== message) };
}

function endThread(conversation: Conversation, thread: Thread, closingText?: string | null): Conversation {
  const turn = [...messagesOf(thread, thread.runs[0]), ...(closingText ? [plainReply(closingText)] : [])];
  return { ...conversation, thread: undefined, past: conversation.past.push(turn) };
}

function addStep(thread: Thread, step: Step): Thread {
  const { execution_id: executionId, agent, iteration } = step;
  const withStep = (run: Run) =>
    run.executionId === executionId ? { ...run, steps: [...run.steps, step] } : run;
  const [first, ...members] = thread.runs;
  return {
    ...thread,
    runs: [withStep(first), ...members.map(withStep)],
    actions: step.calls.reduce(
      (actions, call) => actions.set(call.call_id, { call, executionId, agent, iteration, attempts: 0 }),
      thread.actions,
    ),
    totals: addTotals(thread.totals, step),
  };
}

function evolveThread(thread: Thread, event: ThreadlogEvent): Thread {
  switch (event.type) {
    case 'ThreadResumed': {
      const takeovers = thread.takeovers + (event.data.taken_over_from ? 1 : 0);
      return { ...thread, owner: event.data.engine_id, claims: thread.claims + 1, takeovers };
    }
    case 'ThreadReleased':
      return { ...thread, owner: undefined };
    case 'ThreadStopRequested':
      return { ...unownedIfStill(thread), stopRequestedBy: event.data.requested_by };
    case 'GatePaused': {
      const gate = { id: event.data.gate_id, expiresAt: Date.parse(event.data.expires_at) };
      return changeAction(thread, event.data.call_id, () => ({ gate }));
    }
    case 'GateResolved': {
      const { call_id, resolution, arguments: editedArguments } = event.data;
      return changeAction(unownedIfStill(thread), call_id, ({ gate }) => ({
        gate: gate && { ...gate, resolution, editedArguments },
      }));
    }
    case 'ActionStarted':
      return startAction(thread, event);
    case 'ActionExecuted': {
      const { call_id, output, output_ref } = event.data;
      return changeAction(thread, call_id, () => ({ result: { output, ref: output_ref } }));
    }
    case 'ActionFailed': {
      const { call_id, error, reason } = event.data;
      return changeAction(thread, call_id, () => ({ result: { error, reason } }));
    }
    default:
      return thread;
  }
}

/** With no step or tool under way, any engine may go on without waiting to hear from the last one. */
function unownedIfStill(thread: Thread): Thread {
  const isUnderWay =
    openRuns(thread).some((run) => needsStep(thread, run)) ||
    openActions(thread).some((action) => action.attempts > 0 && !action.memberExecutionId);
  return isUnderWay ? thread : { ...thread, owner: undefined };
}

function startAction(thread: Thread, { data, time }: ThreadlogEvent<'ActionStarted'>): Thread {
  const memberExecutionId = data.member_execution_id;
  const started = changeAction(thread, data.call_id, () => ({
    attempts: data.attempt,
    startedAt: Date.parse(time),
    memberExecutionId,
  }));
  if (!memberExecutionId) return started;
  const parent = thread.runs.find((run) => run.executionId === data.execution_id);
  const { task } = (data.arguments ?? {}) as { task?: unknown };
  const member: Run = {
    executionId: memberExecutionId,
    agent: data.action_name,
    input: typeof task === 'string' ? task : '',
    chain: [...(parent?.chain ?? []), data.action_name],
    parentCallId: data.call_id,
    steps: [],
  };
  return { ...started, runs: [...thread.runs, member] };
}

function changeAction(thread: Thread, callId: string, change: (action: Action) => Partial<Action>): Thread {
  const action = thread.actions.get(callId);
  return action
    ? { ...thread, actions: thread.actions.set(callId, { ...action, ...change(action) }) }
    : thread;
}
