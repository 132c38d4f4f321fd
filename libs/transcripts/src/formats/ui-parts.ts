import { BadRecord } from '../bad-record';
import { contentParts, type Warn } from '../content';
import { isNil, isObject, objectsIn, optionalString, type JsonObject } from '../fields';

export const UI_FIELDS = ['parts', 'content', 'reasoning', 'toolInvocations', 'experimental_attachments'];

const VERSION_5_STATES = new Map<unknown, string>([
  ['partial-call', 'input-streaming'],
  ['call', 'input-available'],
  ['result', 'output-available'],
]);

/**
 * All that a UI message holds, as the parts of version 5. Version 4 has text, reasoning and calls in fields too,
 * usually as copies of its parts, so a field adds only what the parts lack.
 */
export function partsOfUiMessage(message: JsonObject, warn: Warn): JsonObject[] {
  const invocations = objectsIn(message, 'toolInvocations');
  const parts = withCalls(contentParts(message.parts), invocations.map(toolPart));
  const content = optionalString(message, 'content') ?? '';
  const reasoning = optionalString(message, 'reasoning') ?? '';

  if (reasoning !== '' && !parts.some(({ type }) => type === 'reasoning')) {
    parts.unshift({ type: 'reasoning', text: reasoning });
  }
  const text = parts.map((part) => (part.type === 'text' ? optionalString(part, 'text') : '')).join('');
  if (text === '') {
    // The model cannot have replied to calls that have no result yet, so then its text came before them.
    const calls = parts.filter(isCall);
    const isBeforeCalls = calls.length > 0 && calls.every(({ state }) => state !== 'output-available');
    parts.splice(isBeforeCalls ? parts.findIndex(isCall) : parts.length, 0, { type: 'text', text: content });
  } else if (!withoutSpace(text).includes(withoutSpace(content))) {
    warn('The field "content" differs from the text in "parts", and is not read.');
  }
  return [...parts, ...objectsIn(message, 'experimental_attachments').map(attachmentPart)];
}

const isCall = (part: JsonObject) => 'toolCallId' in part;
const withoutSpace = (text: string) => text.replace(/\s+/g, '');

function withCalls(recorded: JsonObject[], listed: JsonObject[]): JsonObject[] {
  const listedById = new Map(listed.map((call) => [call.toolCallId, call]));
  const parts = recorded.map((part) => {
    if (part.type !== 'tool-invocation') return part;
    const call = toolPart(part.toolInvocation);
    const copy = listedById.get(call.toolCallId);
    // An app may have saved the result in only one of the two places.
    const onlyCopyHasResult = call.state !== 'output-available' && copy?.state === 'output-available';
    return onlyCopyHasResult ? copy : call;
  });
  const ids = new Set(parts.filter(isCall).map((call) => call.toolCallId));
  const missing = listed.filter((call) => !ids.has(call.toolCallId));
  missing.sort((a, b) => Number(a.step) - Number(b.step));
  // They go before the closing text, which is the reply to them.
  const lastText = parts.findLastIndex(({ type }) => type === 'text');
  const at = lastText > parts.findLastIndex(isCall) ? lastText : parts.length;
  return [...parts.slice(0, at), ...missing, ...parts.slice(at)];
}

function toolPart(invocation: unknown): JsonObject {
  if (!isObject(invocation)) throw new BadRecord('"toolInvocation" must be an object.');
  const { toolCallId, toolName, args, result, step, state } = invocation;
  return {
    type: 'dynamic-tool',
    toolCallId,
    toolName,
    step: step ?? 0,
    input: args,
    output: result,
    // The first releases with tool invocations gave them no state.
    state: isNil(result) ? (VERSION_5_STATES.get(state ?? 'call') ?? state) : 'output-available',
  };
}

function attachmentPart({ contentType }: JsonObject): JsonObject {
  return { type: typeof contentType === 'string' && contentType.startsWith('image/') ? 'image' : 'file' };
}
