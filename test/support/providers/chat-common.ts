import { deepseekError, openaiError, vllmError } from './errors';
import { isObject, parseOrUndefined } from './json';
import { checkName } from './openai-fields';

/** What most Chat Completions servers refuse. Each check yields refusals, worded as by a server that has it. */
export function* checkGeneric(body) {
  yield* checkNames(body);
  yield* checkPairing(body);
  yield* checkArguments(body);
  if (body.messages.some(isEmptyReply)) {
    yield deepseekError('Invalid assistant message: content or tool_calls must be set');
  }
}

export const hasCalls = (message) => message.tool_calls?.length > 0;
export const isEmptyReply = (message) =>
  message.role === 'assistant' && !message.content?.length && !hasCalls(message);

export const functionsOf = ({ tools = [] }) => tools.map((tool) => tool.function);

/** Every call of the history, with its place in the request. */
export const callsOf = ({ messages }) =>
  messages.flatMap(({ tool_calls }, index) =>
    (tool_calls ?? []).map((call, position) => ({ call, at: `messages[${index}].tool_calls[${position}]` })),
  );

/** The keys of assistant messages that are neither standard nor among the server's own. */
export function* unknownKeysOf({ messages }, own) {
  const known = ['role', 'content', 'name', 'tool_calls', ...own];
  for (const [index, message] of messages.entries()) {
    if (message.role !== 'assistant') continue;
    for (const key of Object.keys(message)) {
      if (!known.includes(key)) yield { index, key, value: message[key] };
    }
  }
}

export function* checkNames(body) {
  for (const [index, { name }] of functionsOf(body).entries()) {
    yield* checkName(name, `tools[${index}].function.name`);
  }
  for (const { call, at } of callsOf(body))
    yield* checkName(call.function.name, `${at}.function.name`, Infinity);
}

export function* checkPairing({ messages }) {
  let waiting = [];
  const unanswered = () =>
    openaiError(
      "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. " +
        `The following tool_call_ids did not have response messages: ${waiting.join(', ')}`,
      'messages',
    );
  for (const [index, { role, tool_calls, tool_call_id }] of messages.entries()) {
    if (role !== 'tool') {
      if (waiting.length > 0) yield unanswered();
      waiting = (tool_calls ?? []).map(({ id }) => id);
    } else if (waiting.includes(tool_call_id)) {
      waiting.splice(waiting.indexOf(tool_call_id), 1);
    } else {
      yield openaiError(
        "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.",
        `messages.[${index}].role`,
      );
    }
  }
  if (waiting.length > 0) yield unanswered();
}

/** A server with a chat template parses old arguments again, and passes on what its parser says. */
export function* checkArguments(body) {
  for (const { call } of callsOf(body)) {
    if (!isObject(parseOrUndefined(call.function.arguments))) {
      yield vllmError('Expecting value: line 1 column 1 (char 0)');
    }
  }
}
