import { randomBytes } from 'node:crypto';
import { anthropic, chat, gemini } from './stream-events';

const FINISH_REASONS = {
  anthropic: { stop: 'end_turn', calls: 'tool_use', length: 'max_tokens', filter: 'refusal' },
  openai: { length: 'max_output_tokens', filter: 'content_filter' },
  google: { stop: 'STOP', calls: 'STOP', length: 'MAX_TOKENS', filter: 'SAFETY' },
  chat: { stop: 'stop', calls: 'tool_calls', length: 'length', filter: 'content_filter' },
};

/**
 * One answer as the stream events of an API.
 *
 * A block is `{text}`, `{thinking, signature?}` or `{call: {id, name, args}, signature?}`; `args` as a string
 * is sent as it is. `usage` is `{input, output}`, and its other fields go into the API's usage unchanged.
 * A `finish` other than 'stop', 'calls', 'length' and 'filter' is sent as it is, such as 'pause_turn'.
 */
export function answerIn(api, { blocks = [], finish, usage = {}, reasoningField = 'reasoning_content' }) {
  const ending = finish ?? (blocks.some(({ call }) => call) ? 'calls' : 'stop');
  const reason = ending in FINISH_REASONS.chat ? FINISH_REASONS[api][ending] : ending;
  const { input = 10, output = 5, ...native } = usage;
  const write = { anthropic: inAnthropic, openai: inResponses, google: inGemini, chat: inChat }[api];
  return write(blocks, { reason, input, output, native, reasoningField });
}

const unique = () => randomBytes(12).toString('hex');
const argumentsText = ({ args = {} }) => (typeof args === 'string' ? args : JSON.stringify(args));

function inAnthropic(blocks, { reason, input, output, native }) {
  const written = blocks.map(({ text, thinking, signature = unique(), call }) => {
    if (call) return anthropic.call(call.id ?? `toolu_${unique()}`, call.name, argumentsText(call));
    return thinking === undefined ? anthropic.text(text) : anthropic.thinking(thinking, signature);
  });
  return anthropic.message(written, reason, { input_tokens: input, output_tokens: output, ...native });
}

function inResponses(blocks, { reason, input, output, native }) {
  const status = reason ? 'incomplete' : 'completed';
  const usage = { input_tokens: input, output_tokens: output, ...native };
  return [
    { type: 'response.created', response: { id: `resp_${unique()}`, created_at: 1, model: 'gpt-5' } },
    ...blocks.flatMap((block, output_index) => {
      const { item, start, deltas } = responsesItem(block);
      return [
        { type: 'response.output_item.added', output_index, item: { ...item, ...start } },
        ...deltas.map((delta) => ({ ...delta, output_index, item_id: item.id })),
        { type: 'response.output_item.done', output_index, item: { ...item, status: 'completed' } },
      ];
    }),
    {
      type: `response.${status}`,
      response: { status, incomplete_details: reason ? { reason } : null, usage },
    },
  ];
}

function responsesItem({ text, thinking, signature = unique(), call }) {
  if (call) {
    const delta = argumentsText(call);
    const { id: call_id = `call_${unique()}`, name } = call;
    return {
      item: { type: 'function_call', id: `fc_${unique()}`, call_id, name, arguments: delta },
      start: { arguments: '' },
      deltas: [{ type: 'response.function_call_arguments.delta', delta }],
    };
  }
  if (thinking === undefined) {
    return {
      item: { type: 'message', id: `msg_${unique()}` },
      deltas: [{ type: 'response.output_text.delta', delta: text }],
    };
  }
  const summary = [
    { type: 'response.reasoning_summary_part.added', summary_index: 0 },
    { type: 'response.reasoning_summary_text.delta', summary_index: 0, delta: thinking },
    { type: 'response.reasoning_summary_part.done', summary_index: 0 },
  ];
  return {
    item: { type: 'reasoning', id: `rs_${unique()}`, encrypted_content: signature },
    deltas: thinking ? summary : [],
  };
}

/** Gemini signs the part after a thought, not the thought, and always the first call of an answer. */
function inGemini(blocks, { reason, input, output, native }) {
  const firstCall = blocks.find(({ call }) => call);
  const parts = blocks.map((block, index) => {
    const { text, thinking, call } = block;
    if (thinking !== undefined) return { text: thinking, thought: true };
    const before = blocks[index - 1];
    const ofThought = before?.thinking === undefined ? undefined : before.signature;
    const thoughtSignature = block.signature ?? ofThought ?? (block === firstCall ? unique() : undefined);
    if (!call) return { text, thoughtSignature };
    const functionCall = { id: call.id, name: call.name, args: JSON.parse(argumentsText(call)) };
    return { functionCall, thoughtSignature };
  });
  return gemini(...parts).with(-1, {
    candidates: [{ finishReason: reason }],
    usageMetadata: { promptTokenCount: input, candidatesTokenCount: output, ...native },
  });
}

/** A thought's signature is sent in OpenRouter's form, and a call's in Gemini's. */
function inChat(blocks, { reason, input, output, native, reasoningField }) {
  let calls = 0;
  let details = 0;
  const deltas = blocks.map(({ text, thinking, signature, call }) => {
    if (call) {
      const written = {
        index: calls++,
        id: call.id ?? `call_${unique()}`,
        type: 'function',
        function: { name: call.name, arguments: argumentsText(call) },
        extra_content: signature && { google: { thought_signature: signature } },
      };
      return { tool_calls: [written] };
    }
    if (thinking === undefined) return { content: text };
    if (!signature) return { [reasoningField]: thinking };
    const detail = { type: 'reasoning.text', index: details++, text: thinking, signature };
    return { [reasoningField]: thinking, reasoning_details: [detail] };
  });
  return chat(deltas, reason, { prompt_tokens: input, completion_tokens: output, ...native });
}
