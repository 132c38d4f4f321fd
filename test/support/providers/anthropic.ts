import { anthropicError } from './errors';
import { isObject } from './json';
import { isThinking } from './issued';
import { cacheFaults } from './prompt-cache';

const CALL_ID = /^[a-zA-Z0-9_-]+$/;
const TOOL_NAME = /^[a-zA-Z0-9_-]{1,128}$/;
const PROPERTY_KEY = /^[a-zA-Z0-9_.-]{1,64}$/;
const MODELS_WITHOUT_PREFILL = /claude-(opus|sonnet)-(4-[6-9]|[5-9])\b/;
// JSON.stringify escapes a surrogate only when it stands alone.
const LONE_SURROGATE = /(?<!\\)(?:\\\\)*\\ud[89a-f]/;

/** What Anthropic's Messages API refuses. Under `/bedrock/` and `/vertex/` it is a reseller's. */
export function anthropicRefusal({ body, url }, issued) {
  const [fault] = faultsOf(body, issued);
  const [ofCache] = cacheFaults(body, !/^\/(bedrock|vertex)\//.test(url));
  return (fault ?? ofCache) && anthropicError(fault ?? ofCache);
}

function* faultsOf(body, issued) {
  const at = JSON.stringify(body).search(LONE_SURROGATE);
  if (at >= 0) {
    yield `The request body is not valid JSON: no low surrogate in string: line 1 column ${at + 1} (char ${at})`;
  }
  yield* toolFaults(body.tools ?? []);
  yield* emptyMessageFaults(body.messages);
  const messages = joinSameRoles(body.messages);
  yield* blockFaults(messages);
  yield* pairingFaults(messages);
  yield* returnedThinkingFaults(messages, issued);
  if (body.thinking?.type === 'enabled') yield* toolLoopFaults(messages);
  yield* prefillFaults(messages.at(-1), body.model);
}

/** The API reads neighbouring messages of one role as one message. */
function joinSameRoles(messages) {
  const joined = [];
  for (const { role, content } of messages) {
    if (content.length === 0) continue;
    const blocks = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
    if (joined.at(-1)?.role === role) joined.at(-1).blocks.push(...blocks);
    else joined.push({ role, blocks: [...blocks] });
  }
  return joined;
}

function* toolFaults(tools) {
  for (const [index, { type = 'custom', name, input_schema: schema }] of tools.entries()) {
    if (type !== 'custom') continue;
    const at = `tools.${index}.custom`;
    if (!TOOL_NAME.test(name)) yield `${at}.name: String should match pattern '${TOOL_NAME.source}'`;
    if (schema?.type === undefined) yield `${at}.input_schema.type: Field required`;
    if (schema.type !== 'object') yield `${at}.input_schema.type: Input should be 'object'`;
    if (schema.oneOf || schema.allOf || schema.anyOf) {
      yield `${at}.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level`;
    }
    if (Object.keys(schema.properties ?? {}).some((key) => !PROPERTY_KEY.test(key))) {
      yield `${at}.input_schema.properties: Property keys should match pattern '${PROPERTY_KEY.source}'`;
    }
  }
  if (new Set(tools.map(({ name }) => name)).size < tools.length) yield 'tools: Tool names must be unique.';
}

function* emptyMessageFaults(messages) {
  if (messages.length === 0) yield 'messages: at least one message is required';
  for (const [index, { role, content }] of messages.entries()) {
    const isFinalAssistant = role === 'assistant' && index === messages.length - 1;
    if (content.length === 0 && !isFinalAssistant) {
      yield `messages.${index}: all messages must have non-empty content except for the optional final assistant message`;
    }
  }
}

function* blockFaults(messages) {
  const callIds = new Set();
  for (const [index, { blocks }] of messages.entries()) {
    for (const [position, block] of blocks.entries()) {
      const at = `messages.${index}.content.${position}`;
      if (block.type === 'text') {
        if (block.text === '') yield 'messages: text content blocks must be non-empty';
        if (block.text.trim() === '') yield 'messages: text content blocks must contain non-whitespace text';
      }
      if (block.type === 'tool_use') {
        if (!CALL_ID.test(block.id))
          yield `${at}.tool_use.id: String should match pattern '${CALL_ID.source}'`;
        if (!isObject(block.input)) yield `${at}.tool_use.input: Input should be an object`;
        if (callIds.has(block.id)) yield `${at}: \`tool_use\` ids must be unique`;
        callIds.add(block.id);
      }
      if (block.type === 'tool_result' && block.is_error && !block.content?.length) {
        yield `${at}.tool_result: content cannot be empty if \`is_error\` is true`;
      }
    }
  }
}

const isResult = ({ type }) => type === 'tool_result';
const callIdsOf = (message) =>
  message?.blocks.filter(({ type }) => type === 'tool_use').map(({ id }) => id) ?? [];

/** A result answers its call only if no other kind of block comes before it. */
function answeredIdsOf(message) {
  const blocks = message?.blocks ?? [];
  const firstOther = blocks.findIndex((block) => !isResult(block));
  return blocks.slice(0, firstOther < 0 ? blocks.length : firstOther).map((block) => block.tool_use_id);
}

function* pairingFaults(messages) {
  for (const [index, message] of messages.entries()) {
    const asked = callIdsOf(messages[index - 1]);
    for (const [position, block] of message.blocks.entries()) {
      if (isResult(block) && !asked.includes(block.tool_use_id)) {
        yield (
          `messages.${index}.content.${position}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${block.tool_use_id}. ` +
          'Each `tool_result` block must have a corresponding `tool_use` block in the previous message.'
        );
      }
    }
    const answered = answeredIdsOf(messages[index + 1]);
    const unanswered = callIdsOf(message).filter((id) => !answered.includes(id));
    if (unanswered.length > 0) {
      yield (
        `messages.${index}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${unanswered.join(', ')}. ` +
        'Each `tool_use` block must have a corresponding `tool_result` block in the next message.'
      );
    }
  }
}

function* returnedThinkingFaults(messages, issued) {
  const latest = messages.findLastIndex(({ role }) => role === 'assistant');
  for (const [index, { blocks }] of messages.entries()) {
    for (const [position, block] of blocks.entries()) {
      if (!isThinking(block)) continue;
      const at = `messages.${index}.content.${position}`;
      const field = block.type === 'thinking' ? 'signature' : 'data';
      const invalid = `${at}: Invalid \`${field}\` in \`${block.type}\` block`;
      const modified =
        `${at}: \`thinking\` or \`redacted_thinking\` blocks in the latest assistant message cannot be modified. ` +
        'These blocks must remain as they were in the original response.';
      if (!issued.hasSignature('anthropic', block[field])) yield invalid;
      if (!issued.isInItsPlace(block, blocks)) yield index === latest ? modified : invalid;
    }
    if (blocks.at(-1)?.type === 'thinking') {
      yield `messages.${index}: The final block in an assistant message cannot be \`thinking\`.`;
    }
  }
}

/** A tool loop counts as one assistant turn, so only its first message needs the thinking. */
function* toolLoopFaults(messages) {
  const index = messages.findLastIndex(({ role, blocks }) => role === 'user' && !blocks.every(isResult)) + 1;
  const opening = messages[index]?.blocks[0];
  if (opening && !isThinking(opening)) {
    yield (
      `messages.${index}.content.0.type: Expected \`thinking\` or \`redacted_thinking\`, but found \`${opening.type}\`. ` +
      'When `thinking` is enabled, a final `assistant` message must start with a thinking block ' +
      '(preceeding the lastmost set of `tool_use` and `tool_result` blocks).'
    );
  }
}

function* prefillFaults({ role, blocks } = {}, model) {
  if (role !== 'assistant') return;
  if (/\s$/.test(blocks.at(-1)?.text ?? '')) {
    yield 'messages: final assistant content cannot end with trailing whitespace';
  }
  const continuesPausedTurn = blocks.some(({ type }) => type === 'server_tool_use');
  if (MODELS_WITHOUT_PREFILL.test(model) && !continuesPausedTurn) {
    yield 'This model does not support assistant message prefill. The conversation must end with a user message.';
  }
}
