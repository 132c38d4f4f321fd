// Each view as its reader sees it, in one form: `calls` as `{id, name, args, result}`, and its texts.
import { readUIMessageStream } from 'ai';
import { eventsToTranscript } from '@threadlog/history/export';
import { evolve, NEW_TURN, TurnFollower } from '@threadlog/turn';
import { TurnView } from '../../apps/cli/src/sending/turn-view';
import { turnState } from '../../apps/gateway/src/api/turn-state';
import { StepFrames } from '../../apps/gateway/src/protocols/agent-steps/step-frames';
import { UiChunks } from '../../apps/gateway/src/protocols/ai-sdk/ui-chunks';
import { framesWithId, framesWithoutId } from '../../apps/gateway/src/protocols/v1/frames';
import { flatEvents } from '../../libs/api/src/client/flat-events';
import { pageTurns } from '../../libs/history/src/rows/page';
import { project } from '../../libs/history/src/rows/project';
import { newView } from '../../libs/history/src/rows/view';
import { CONVERSATION, TURN } from './played';

const outcome = (output, error) => ({
  text: error ?? output,
  isError: error !== undefined && error !== null,
});
const ofType = (items, type) => items.filter((item) => item.type === type);

/** The history and state routes, from the projector's rows. */
export function fromTables(events) {
  const tables = new Map();
  let view = newView(CONVERSATION);
  for (const event of events) {
    const projected = project(view, event, event.version);
    view = projected.view;
    for (const { table, row } of projected.changes)
      tables.set(table, (tables.get(table) ?? new Map()).set(row.id, row));
  }
  const rows = (table) => [...(tables.get(table)?.values() ?? [])];
  const executions = rows('tool_executions').sort((a, b) => a.call_order - b.call_order);
  const messages = rows('conversation_messages');
  const [turn] = pageTurns(
    { items: [messages.length > 0 ? { rows: messages } : { turn: rows('turns')[0] }] },
    executions,
  );
  const details = {
    turns: rows('turns'),
    executions,
    memberRuns: rows('message_steps'),
    modelSteps: [],
    cutSteps: rows('cut_steps'),
    gates: rows('gates'),
  };
  const owner = { userId: view.head.user_id };
  const state = turnState(CONVERSATION, turn, details, events.reduce(evolve, NEW_TURN), {
    caller: owner,
    owner,
  });
  return {
    history: {
      calls: turn.tool_calls.map((call) => ({
        id: call.call_id,
        name: call.name,
        result: outcome(call.result_preview, call.error),
      })),
      reply: turn.response ?? '',
    },
    state: {
      calls: state.executions.map((call) => ({
        id: call.call_id,
        name: call.tool_name,
        args: call.input_params,
        result: outcome(call.output_result, call.error_message),
      })),
      reply: state.response ?? '',
      memberOutputs: Object.fromEntries(
        state.steps.flatMap((step) => (step.prediction ? [[step.execution_id, step.prediction]] : [])),
      ),
      isPaused: [state.state === 'paused', view.head.state === 'AwaitingApproval'],
    },
  };
}

export function exported(events) {
  const [{ steps }] = eventsToTranscript(events).turns;
  return {
    calls: steps.flatMap(({ calls }) =>
      calls.map(({ argumentsText, ...call }) => ({ ...call, args: JSON.parse(argumentsText) })),
    ),
    texts: steps.map(({ text }) => text),
  };
}

export function modelContext(state) {
  const messages = state.past.last().messages;
  const replies = messages.filter(({ role }) => role === 'assistant');
  const results = messages.flatMap((message) => message.results ?? []);
  return {
    calls: replies
      .flatMap(({ calls }) => calls)
      .map((call, index) => ({
        id: call.call_id,
        name: call.action_name,
        args: JSON.parse(call.arguments_text),
        result: {
          text: results[index].text.replace(/^\[The approver changed.*\n/, ''),
          isError: results[index].isError,
        },
      })),
    texts: replies.map(({ text }) => text),
  };
}

export function flat(items) {
  const follower = new TurnFollower();
  const events = items.flatMap((item) => flatEvents(follower, item));
  return {
    calls: events
      .filter(({ type }) => type === 'tool_end' || type === 'tool_error')
      .map(({ tool }) => ({
        id: tool.toolCallId,
        name: tool.toolName,
        args: tool.toolArgs,
        result: outcome(tool.toolResult, tool.toolError),
      })),
    textOf: (run) =>
      ofType(events, 'chunk')
        .flatMap(({ executionId, chunk }) =>
          executionId === (run.isOwn ? follower.turn.ownRunId : run.id) ? chunk : [],
        )
        .join(''),
  };
}

export function agentSteps(items) {
  const steps = new StepFrames(CONVERSATION, TURN);
  const frames = items.flatMap((item) => steps.next(item));
  const dataOf = (type) => ofType(frames, type).map(({ data }) => data);
  const message = dataOf('complete')[0]?.message;
  return {
    reply: message?.content,
    listed: message?.agent_steps.map(({ content }) => content),
    outputs: dataOf('agent_step_complete').map(({ content }) => content),
    textOf: (run) =>
      (run.isOwn
        ? dataOf('content').map(({ content }) => content)
        : dataOf('agent_step_content').flatMap((data) => (data.step_id === run.id ? data.content_chunk : []))
      ).join(''),
  };
}

/** As v1's page reads it, which ignores the end of a call that has no start. */
export function v1Stream(items) {
  const view = { thread_id: CONVERSATION, servesV1Page: false, follower: new TurnFollower() };
  const isPausedAt = new Map();
  const frames = items.flatMap((item) => {
    const changes = view.follower.next(item);
    const stored = item.event ? framesWithId(item.event, changes, view) : [];
    if (item.event) isPausedAt.set(item.event.version, stored.at(-1)?.message === 'Awaiting approval');
    return [...framesWithoutId(changes, view), ...stored];
  });
  const calls = ofType(frames, 'tool_started').map((start) => {
    const later = frames.slice(frames.indexOf(start) + 1).filter(({ call_id }) => call_id === start.call_id);
    return {
      id: start.call_id,
      name: start.name,
      result: outcome(ofType(later, 'tool_result')[0]?.preview, ofType(later, 'tool_completed')[0].error),
    };
  });
  const text = ofType(frames, 'stream_chunk')
    .map(({ content }) => content)
    .join('');
  return { calls, text, reply: ofType(frames, 'response')[0]?.content, isPausedAt };
}

/** Read by the AI SDK's own client. */
export async function useChat(items) {
  const ui = new UiChunks(CONVERSATION);
  const chunks = [{ type: 'start' }, ...items.flatMap((item) => ui.next(item))];
  let parts = [];
  for await (const message of readUIMessageStream({
    stream: ReadableStream.from(chunks),
    terminateOnError: true,
  }))
    parts = message.parts;
  const lastParts = new Map(parts.flatMap((part) => (part.toolCallId ? [[part.toolCallId, part]] : [])));
  return {
    calls: [...lastParts.values()].map(({ toolCallId: id, type, input, output, errorText, state }) => ({
      id,
      name: type.replace('tool-', ''),
      args: input,
      result: outcome(
        output,
        state === 'output-denied' ? 'The call was not run: approval was denied.' : errorText,
      ),
    })),
    text: ofType(parts, 'text')
      .map(({ text }) => text)
      .join(''),
  };
}

export function terminal(items) {
  const view = new TurnView(CONVERSATION);
  const pieces = items.flatMap((item) => view.pieces(item));
  const lines = (mark) => pieces.flatMap(({ text }) => mark.exec(text)?.slice(1).join(' ') ?? []).sort();
  return {
    starts: lines(/^ {2}→ (?:\w+ › )?(\w+) (.*)/),
    ends: lines(/^ {2}([✓✗]) (?:\w+ › )?(\w+): (.*)/),
    text: pieces.flatMap(({ text, tone }) => (tone ? [] : text)).join(''),
  };
}
