import { isDeepStrictEqual } from 'node:util';
import { omit } from 'es-toolkit/object';
import { contentParts, type Warn } from '../content';
import { isNil, isFilled, isList, isObject, optionalString, type JsonObject } from '../fields';
import { thinking, warnLeftOut, type Format } from './format';
import { CALL_FIELDS, callsOf, isCallBlock } from './langchain-calls';
import { reasoningOfItem } from './responses-item';

const ROLES = new Map([
  ['human', 'user'],
  ['user', 'user'],
  ['ai', 'assistant'],
  ['assistant', 'assistant'],
  ['system', 'system'],
  ['developer', 'system'],
  ['tool', 'tool'],
  ['function', 'tool'],
]);

/** LangChain's messages, from Python or JavaScript: flat, as `{type, data}`, or as a serialised constructor. */
export const langChain: Format = {
  recognises(message) {
    if (message.role === 'assistant') return hasLangChainCalls(message);
    if (!isNil(message.role)) return message.role === 'human' || message.role === 'ai';
    if (isConstructor(message)) return true;
    const { kind, fields } = unwrap(message);
    return (
      roleOf(kind) !== undefined && ['content', 'content_blocks', 'tool_calls'].some((key) => key in fields)
    );
  },
  rewrite(message, warn) {
    const { kind, fields } = unwrap(message);
    const role = roleOf(kind);
    if (!role) {
      warnLeftOut('A message', kind, warn);
      return [];
    }
    // What a provider sent beyond the content is in `additional_kwargs`, under the names of OpenAI chat.
    const extra = isObject(fields.additional_kwargs) ? fields.additional_kwargs : {};
    const flat: JsonObject = { ...extra, ...omit(fields, ['additional_kwargs']), role };
    if (isList(flat.content_blocks) && !isFilled(flat.content)) flat.content = flat.content_blocks;
    if (isDeepStrictEqual(flat.content, flat.content_blocks)) delete flat.content_blocks;
    if (role === 'assistant')
      return [assistantMessage({ ...flat, tool_calls: fields.tool_calls }, extra, warn)];
    const hasStatus = flat.status === 'error' || flat.status === 'success';
    return [hasStatus ? { ...flat, is_error: flat.status === 'error' } : flat];
  },
};

function hasLangChainCalls({ tool_calls: calls, additional_kwargs: extra }: JsonObject): boolean {
  if (isList(calls) && calls.length > 0)
    return calls.some((call) => isObject(call) && 'args' in call && isNil(call.function));
  return isObject(extra) && isFilled(extra.tool_calls ?? extra.function_call);
}

const isConstructor = (message: JsonObject) => 'lc' in message && message.type === 'constructor';

function unwrap(message: JsonObject): { kind: unknown; fields: JsonObject } {
  if (isConstructor(message)) {
    const fields = isObject(message.kwargs) ? message.kwargs : {};
    const className = isList(message.id) ? message.id.at(-1) : undefined;
    return { kind: fields.role ?? fields.type ?? className, fields };
  }
  const { data } = message;
  const fields =
    isObject(data) && !('content' in message) ? { ...omit(message, ['data']), ...data } : message;
  return { kind: fields.role ?? message.type, fields };
}

/** From a role, a type such as `ai`, or a class such as `AIMessageChunk`. */
function roleOf(kind: unknown): string | undefined {
  return typeof kind === 'string' ? ROLES.get(kind.replace(/Message(Chunk)?$/, '').toLowerCase()) : undefined;
}

function assistantMessage(message: JsonObject, extra: JsonObject, warn: Warn): JsonObject {
  const metadata = isObject(message.response_metadata) ? message.response_metadata : {};
  const blocks = contentParts(message.content).map((block) =>
    block.type === 'non_standard' && isObject(block.value) && 'type' in block.value ? block.value : block,
  );
  const calls = callsOf(message, extra, blocks, warn);
  // A streamed call leaves the pieces of its arguments behind, beside the finished call.
  const isPieceOfCall = (block: JsonObject) => block.type === 'input_json_delta' && calls.length > 0;
  const reasoningItem = isObject(message.reasoning) ? [{ ...message.reasoning, type: 'reasoning' }] : [];
  const parts = [...reasoningItem, ...blocks]
    .filter((block) => !isCallBlock(block) && !isPieceOfCall(block))
    .flatMap((block: JsonObject) =>
      block.type === 'reasoning' || block.type === 'thinking'
        ? reasoningParts(block, metadata.model_provider, warn)
        : [block],
    );
  const reasoningInParts = ['reasoning', 'reasoning_content'].filter((key) =>
    parts.some((part) => part.type === 'thinking' && part.thinking === message[key]),
  );
  if (reasoningItem.length > 0) reasoningInParts.push('reasoning');
  return {
    finish_reason: metadata.finish_reason ?? metadata.stop_reason,
    ...omit(message, [...CALL_FIELDS, ...reasoningInParts]),
    content: [...parts, ...calls],
  };
}

function reasoningParts(block: JsonObject, provider: unknown, warn: Warn): JsonObject[] {
  const text = ['reasoning', 'thinking', 'text'].map((key) => optionalString(block, key)).find(Boolean) ?? '';
  const signature = block.signature ?? (isObject(block.extras) ? block.extras.signature : undefined);
  // A kept signature is sent to Anthropic when the conversation goes on, and another's would be rejected.
  const isForeign = isFilled(signature) && isFilled(provider) && provider !== 'anthropic';
  if (isForeign) warn("A reasoning signature that is not Anthropic's cannot be kept; the text is.");
  const own = thinking(text, isForeign ? undefined : signature);
  const summary = reasoningOfItem(block, warn);
  // A block that has both repeats its summary as its text.
  return own.length > 0 ? own : summary;
}
