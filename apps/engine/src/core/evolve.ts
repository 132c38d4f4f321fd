import { Map } from 'immutable';
import { isKnownEvent, NO_TOTALS, ownerOf } from '@threadlog/events';
import type { Envelope, EventData, ThreadlogEvent } from '@threadlog/events';
import { endingOf } from '@threadlog/turn';
import { wasFiltered, withoutRefused } from './context/withheld';
import { evolveThread, newRun } from './evolve-thread';
import { messagesOf, plainReply } from './messages';
import { approvalKey, bytesOf, newConversation, windowKey } from './state';
import type { Conversation, Thread } from './state';

export function evolve(before: Conversation, event: Envelope): Conversation {
  const conversation = { ...before, owner: ownerOf(event), version: event.version };
  if (!isKnownEvent(event)) return conversation;
  switch (event.type) {
    case 'ConversationErased':
      return {
        ...newConversation(before.id),
        owner: conversation.owner,
        version: event.version,
        erased: true,
      };
    case 'MessageReceived': {
      const turnId = event.turnid ?? event.id;
      return {
        ...conversation,
        queue: conversation.queue.push({ ...event.data, turnId }),
        queuedBytes: conversation.queuedBytes + bytesOf(event.data),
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
  const ending = endingOf(event);
  if (ending) {
    const turn = messagesOf(thread, thread.runs[0], ending.text);
    const past = conversation.past.push(turn);
    return { ...conversation, thread: undefined, past: wasFiltered(event) ? withoutRefused(past) : past };
  }
  switch (event.type) {
    case 'StepCompleted':
      return {
        ...conversation,
        thread: evolveThread(thread, event),
        windows: withWindow(conversation.windows, event.data),
        callIds: event.data.calls.reduce((ids, call) => ids.add(call.call_id), conversation.callIds),
      };
    case 'ContextCompacted':
      return {
        ...conversation,
        thread: evolveThread(thread, event),
        windows: withWindow(conversation.windows, event.data),
        summary: event.data,
      };
    case 'GateResolved': {
      const { gate_id, call_id, resolution } = event.data;
      const { closedGates, alwaysApproved } = conversation;
      const action = thread.actions.get(call_id);
      const cleared = resolution === 'approved_always' && action;
      return {
        ...conversation,
        thread: evolveThread(thread, event),
        closedGates: closedGates.set(gate_id, { ...event.data, approvers: action?.gate?.approvers }),
        alwaysApproved: cleared ? alwaysApproved.add(approvalKey(cleared)) : alwaysApproved,
      };
    }
    default:
      return { ...conversation, thread: evolveThread(thread, event) };
  }
}

function withWindow(
  windows: Conversation['windows'],
  { agent, model, window }: EventData<'StepCompleted' | 'ContextCompacted'>,
) {
  return window === undefined ? windows : windows.set(windowKey(agent, model), window);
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
  const [place, message] = conversation.queue.findEntry((queued) => queued.turnId === turnId) ?? [];
  const thread: Thread = {
    turnId,
    startVersion: event.version,
    external: engine_id === undefined,
    owner: engine_id,
    claims: 1,
    takeovers: 0,
    grantedTools: message?.tools,
    missionChain: message?.mission_chain ?? [],
    endUser: message?.roles && { roles: message.roles, context: message.context ?? {} },
    runs: [
      newRun({ executionId: execution_id, agent, input: message?.content ?? '', chain: [agent] }, event.time),
    ],
    actions: Map(),
    totals: NO_TOTALS,
  };
  if (place === undefined || !message) return { ...conversation, thread };
  const { queue, queuedBytes } = conversation;
  return {
    ...conversation,
    thread,
    // Removing from any other place copies the list.
    queue: place === 0 ? queue.shift() : queue.remove(place),
    queuedBytes: queuedBytes - bytesOf(message),
  };
}
