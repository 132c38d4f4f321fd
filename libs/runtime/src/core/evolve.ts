import { difference, union } from 'es-toolkit/array';
import { Map } from 'immutable';
import { isCopy, isKnownEvent, NO_TOTALS, ownerOf } from '@threadlog/events';
import type { Envelope, EventData, ThreadlogEvent } from '@threadlog/events';
import { endingOf } from '@threadlog/turn';
import { changingTurnsFrom } from './context/released';
import { effectsOf, superseded } from './context/superseded';
import { wasFiltered, withoutRefusedParts } from './context/withheld';
import { evolveAssignment } from './assignment';
import { dequeue, join, receive, withV1Row } from './evolve-messages';
import { evolveThread, newRun, withUnannouncedStop } from './evolve-thread';
import { evolveHolds } from './holds';
import { messagesOf } from './messages';
import { evolveOutsideCalls } from './outside-calls';
import { withRecalled } from './recall';
import { approvalKey, claimsIn, newConversation, wasDeleted, windowKey } from './state';
import type { Conversation, PastTurn, Thread } from './state';

export function evolve(before: Conversation, event: Envelope): Conversation {
  const advanced = { ...before, owner: isCopy(event) ? undefined : ownerOf(event), version: event.version };
  if (!isKnownEvent(event)) return advanced;
  const conversation = evolveHolds(evolveOutsideCalls(advanced, event), event);
  switch (event.type) {
    case 'ConversationErased':
      return { ...newConversation(before.id), owner: advanced.owner, version: event.version, erased: true };
    case 'ConversationHidden':
      return {
        ...conversation,
        hiddenAt: event.version,
        thread: conversation.thread && withUnannouncedStop(conversation.thread, event.userid),
      };
    case 'ConversationForked': {
      const { assignment } = conversation;
      return { ...conversation, assignment: assignment && { ...assignment, isWithPerson: false } };
    }
    case 'MessageReceived':
      return receive(conversation, event);
    case 'MessageWithdrawn': {
      const leaving = conversation.leaving.filter((turnId) => turnId !== event.turnid);
      return { ...dequeue(conversation, event.turnid).rest, leaving };
    }
    case 'MessageJoined':
      return join(conversation, event);
    case 'ConversationAssigned':
      return evolveAssignment(conversation, event);
    case 'ThreadStarted':
      return startThread(conversation, event);
    case 'AlwaysWithdrawn':
      return { ...conversation, alwaysApproved: conversation.alwaysApproved.deleteAll(event.data.gate_ids) };
    case 'V1RowImported':
      return withV1Row(conversation, event);
  }

  const { thread } = conversation;
  if (!thread || thread.turnId !== event.turnid) return conversation;
  const ending = endingOf(event);
  if (ending) {
    const past = conversation.past.push(pastTurnOf(thread, ending.text));
    const changed = wasFiltered(event) ? changingTurnsFrom(conversation, 0) : conversation;
    return { ...changed, thread: undefined, past: withoutRefusedParts(past, event) };
  }
  switch (event.type) {
    case 'NotesRecalled':
      return withRecalled(conversation, thread, event.data);
    case 'StepCompleted':
      return {
        ...conversation,
        thread: evolveThread(thread, event),
        windows: withWindow(conversation.windows, event.data),
        storedInstructions: (event.data.instructions ?? []).reduce(
          (hashes, { sha256, text }) => (text === undefined ? hashes : hashes.add(sha256)),
          conversation.storedInstructions,
        ),
        callIds: event.data.calls.reduce((ids, call) => ids.add(call.call_id), conversation.callIds),
      };
    case 'ContextCompacted':
      return {
        ...conversation,
        thread: evolveThread(thread, event),
        windows: withWindow(conversation.windows, event.data),
        summaries:
          event.data.steps === undefined ? conversation.summaries.push(event.data) : conversation.summaries,
      };
    case 'ActionExecuted':
      return {
        ...conversation,
        thread: evolveThread(thread, event),
        foundTools: withFound(conversation.foundTools, event.data),
      };
    case 'GateResolved': {
      const { gate_id, call_id, resolution } = event.data;
      const { closedGates, alwaysApproved } = conversation;
      const action = thread.actions.get(call_id);
      const key = action && approvalKey(action, action.gate?.toolVersion);
      const isForAlways = resolution === 'approved_always' && key !== undefined;
      return {
        ...conversation,
        thread: evolveThread(thread, event),
        closedGates: closedGates.set(gate_id, {
          ...event.data,
          approvers: action?.gate?.approvers,
          approvalKey: key,
        }),
        alwaysApproved: isForAlways ? alwaysApproved.set(gate_id, key) : alwaysApproved,
      };
    }
    default:
      return { ...conversation, thread: evolveThread(thread, event) };
  }
}

function pastTurnOf(thread: Thread, closingText: string): PastTurn {
  const turn = {
    version: thread.message?.version ?? thread.startVersion,
    messages: messagesOf(thread, thread.runs[0], closingText),
    effects: effectsOf(thread),
    jobReport: thread.message?.job && thread.message.content,
  };
  return thread.isSuperseded ? superseded(turn) : turn;
}

/** Half of what most providers take, which leaves room for members and a page's tools. */
const MOST_FOUND_TOOLS = 64;

/** One that is found again keeps its place while there is room, and with it the provider's cache. */
function withFound(found: Conversation['foundTools'], { agent, found_tools }: EventData<'ActionExecuted'>) {
  if (!found_tools) return found;
  const earlier = found.get(agent, []);
  const all = union(earlier, found_tools);
  const newestLast =
    all.length > MOST_FOUND_TOOLS ? [...difference(earlier, found_tools), ...found_tools] : all;
  return found.set(agent, newestLast.slice(-MOST_FOUND_TOOLS));
}

function withWindow(
  windows: Conversation['windows'],
  { agent, model, window }: EventData<'StepCompleted' | 'ContextCompacted'>,
) {
  return window === undefined ? windows : windows.set(windowKey(agent, model), window);
}

function startThread(conversation: Conversation, event: ThreadlogEvent<'ThreadStarted'>): Conversation {
  const { agent, execution_id, engine_id, by_person: isWithPerson } = event.data;
  const turnId = event.turnid ?? event.id;
  const { message, rest } = dequeue(conversation, turnId);
  const thread: Thread = {
    turnId,
    message,
    startVersion: event.version,
    external: engine_id === undefined,
    owner: engine_id,
    starts: 1,
    takeovers: 0,
    isSuperseded: message?.isSuperseded,
    isWithPerson,
    grantedTools: message?.tools,
    missionChain: message?.mission_chain ?? [],
    endUser: message && claimsIn(message),
    runs: [
      newRun({ executionId: execution_id, agent, input: message?.content ?? '', chain: [agent] }, event.time),
    ],
    actions: Map(),
    startedCalls: Map(),
    totals: NO_TOTALS,
  };
  // Up to 0.3, a message still got its thread after its conversation was hidden.
  const isDeleted = message !== undefined && wasDeleted(conversation, message);
  const agents = rest.agents.add(agent);
  return { ...rest, agents, thread: isDeleted ? withUnannouncedStop(thread, event.userid) : thread };
}
