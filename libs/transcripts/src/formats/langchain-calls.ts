import type { Warn } from '../content';
import { isFilled, isObject, objectsIn, optionalString, recordedId, type JsonObject } from '../fields';
import { toolUse } from './format';

export const CALL_FIELDS = ['tool_calls', 'invalid_tool_calls', 'tool_call_chunks', 'function_call'];

const CALL_BLOCKS: unknown[] = [
  'tool_use',
  'tool_call',
  'tool_call_chunk',
  'invalid_tool_call',
  'function_call',
  'custom_tool_call',
  'functionCall',
];

export const isCallBlock = (block: JsonObject) => CALL_BLOCKS.includes(block.type);

/**
 * LangChain keeps the calls that it parsed beside the provider's own record of them, in up to four more places.
 * Each place adds the calls that none before it had.
 */
export function callsOf(
  message: JsonObject,
  extra: JsonObject,
  blocks: JsonObject[],
  warn: Warn,
): JsonObject[] {
  const places = [
    [...objectsIn(message, 'tool_calls'), ...objectsIn(message, 'invalid_tool_calls')],
    objectsIn(extra, 'tool_calls'),
    blocks.filter(isCallBlock),
    objectsIn(message, 'tool_call_chunks'),
    isObject(message.function_call) && isFilled(message.function_call) ? [message.function_call] : [],
  ];
  let calls: Call[] = [];
  for (const entries of places) calls = [...calls, ...notAmong(calls, entries.map(toCall))];
  return calls.map(({ id, name, input }) => {
    if (name === '') warn('A call has no "name", and was given the name unknown.');
    return toolUse(id, name || 'unknown', input);
  });
}

interface Call {
  id: string;
  name: string;
  input: unknown;
}

function toCall(entry: JsonObject): Call {
  const tool = [entry.function, entry.functionCall, entry.custom].find(isObject) ?? entry;
  return {
    id: recordedId(entry.call_id ?? entry.id),
    name: optionalString(tool, 'name') ?? '',
    input: tool.args ?? tool.arguments ?? tool.input,
  };
}

/** Some providers give calls no id, and LangChain makes one up for its own copy. Then the name must do. */
function notAmong(known: Call[], candidates: Call[]): Call[] {
  const ids = new Set(known.map(({ id }) => id));
  const names = new Set(known.map(({ name }) => name));
  const namesWithoutId = new Set(known.filter(({ id }) => id === '').map(({ name }) => name));
  return candidates.filter(({ id, name }) =>
    id === '' ? !names.has(name) : !ids.has(id) && !namesWithoutId.has(name),
  );
}
