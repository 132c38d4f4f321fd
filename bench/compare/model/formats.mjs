// An answer in the stream format of each API, with the fields that real servers send.
// An answer is `{id, calls}` or `{id, pieces}`. Each generator yields one write at a time, and reads `pieces` as it goes.

const named = (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
const unnamed = (event) => `data: ${JSON.stringify(event)}\n\n`;
const inPieces = (call) => call.arguments.match(/.{1,12}/g);
const TOKENS = { input: 9000, output: 150 };

function* anthropic({ id, model, calls = [], pieces }) {
  const usage = { input_tokens: TOKENS.input, cache_creation_input_tokens: 0, cache_read_input_tokens: 0 };
  const message = {
    id: `msg_${id}`,
    type: 'message',
    role: 'assistant',
    model,
    content: [],
    stop_reason: null,
  };
  const start = (index, content_block) => named({ type: 'content_block_start', index, content_block });
  const delta = (index, part) => named({ type: 'content_block_delta', index, delta: part });
  const stop = (index) => named({ type: 'content_block_stop', index });
  yield named({ type: 'message_start', message: { ...message, usage: { ...usage, output_tokens: 1 } } });
  for (const [index, call] of calls.entries()) {
    yield start(index, { type: 'tool_use', id: `toolu_${call.id}`, name: call.name, input: {} });
    for (const partial_json of inPieces(call)) yield delta(index, { type: 'input_json_delta', partial_json });
    yield stop(index);
  }
  if (pieces) {
    yield start(0, { type: 'text', text: '' }) + named({ type: 'ping' });
    for (const text of pieces) yield delta(0, { type: 'text_delta', text });
    yield stop(0);
  }
  const ending = { stop_reason: pieces ? 'end_turn' : 'tool_use', stop_sequence: null };
  yield (
    named({ type: 'message_delta', delta: ending, usage: { ...usage, output_tokens: TOKENS.output } }) +
    named({ type: 'message_stop' })
  );
}

/** The Responses API repeats the request's tools in three of its events. */
function* responses({ id, model, agent, calls = [], pieces }) {
  let sequence_number = 0;
  const event = (type, fields) =>
    named({ type: `response.${type}`, ...fields, sequence_number: sequence_number++ });
  const tools = agent.tools.map((tool) => ({ type: 'function', ...tool, strict: false }));
  const response = { id: `resp_${id}`, object: 'response', created_at: 1, model, tools, output: [] };
  const opening = { response: { ...response, status: 'in_progress' } };
  yield event('created', opening) + event('in_progress', opening);
  for (const [output_index, call] of calls.entries()) {
    const item = { id: `fc_${call.id}`, type: 'function_call', call_id: `call_${call.id}`, name: call.name };
    const place = { item_id: item.id, output_index };
    yield event('output_item.added', {
      output_index,
      item: { ...item, status: 'in_progress', arguments: '' },
    });
    for (const delta of inPieces(call)) yield event('function_call_arguments.delta', { ...place, delta });
    response.output.push({ ...item, status: 'completed', arguments: call.arguments });
    yield (
      event('function_call_arguments.done', { ...place, arguments: call.arguments }) +
      event('output_item.done', { output_index, item: response.output.at(-1) })
    );
  }
  if (pieces) {
    const item = { id: `msg_${id}`, type: 'message', role: 'assistant' };
    const place = { item_id: item.id, output_index: 0, content_index: 0 };
    const part = { type: 'output_text', annotations: [], logprobs: [], text: '' };
    yield (
      event('output_item.added', { output_index: 0, item: { ...item, status: 'in_progress', content: [] } }) +
      event('content_part.added', { ...place, part })
    );
    for (const delta of pieces) {
      part.text += delta;
      yield event('output_text.delta', { ...place, delta, logprobs: [], obfuscation: 'k3Vq9' });
    }
    response.output.push({ ...item, status: 'completed', content: [part] });
    yield (
      event('output_text.done', { ...place, text: part.text, logprobs: [] }) +
      event('content_part.done', { ...place, part }) +
      event('output_item.done', { output_index: 0, item: response.output[0] })
    );
  }
  const usage = {
    input_tokens: TOKENS.input,
    input_tokens_details: { cached_tokens: 0 },
    output_tokens: TOKENS.output,
    output_tokens_details: { reasoning_tokens: 0 },
    total_tokens: TOKENS.input + TOKENS.output,
  };
  yield event('completed', { response: { ...response, status: 'completed', usage } });
}

/** Gemini sends a call whole, and its usage with every chunk. */
function* gemini({ id, model, calls = [], pieces = [] }) {
  const usageMetadata = {
    promptTokenCount: TOKENS.input,
    candidatesTokenCount: TOKENS.output,
    totalTokenCount: TOKENS.input + TOKENS.output,
    promptTokensDetails: [{ modality: 'TEXT', tokenCount: TOKENS.input }],
  };
  const chunk = (part, finishReason) =>
    unnamed({
      candidates: [{ content: { parts: [part], role: 'model' }, finishReason, index: 0 }],
      usageMetadata,
      modelVersion: model,
      responseId: id,
    });
  for (const call of calls)
    yield chunk({ functionCall: { name: call.name, args: JSON.parse(call.arguments) } });
  for (const text of pieces) yield chunk({ text });
  yield chunk({ text: '' }, 'STOP');
}

const CHAT_USAGE = {
  prompt_tokens: TOKENS.input,
  completion_tokens: TOKENS.output,
  total_tokens: TOKENS.input + TOKENS.output,
};
const chatCall = (call, text) => ({
  id: `call_${call.id}`,
  type: 'function',
  function: { name: call.name, arguments: text },
});

function* chat({ id, model, calls = [], pieces }) {
  const base = { id: `chatcmpl-${id}`, object: 'chat.completion.chunk', created: 1, model };
  const chunk = (delta, finish_reason = null) =>
    unnamed({ ...base, choices: [{ index: 0, delta, logprobs: null, finish_reason }] });
  yield chunk({ role: 'assistant', content: '' });
  for (const [index, call] of calls.entries()) {
    yield chunk({ tool_calls: [{ index, ...chatCall(call, '') }] });
    for (const text of inPieces(call))
      yield chunk({ tool_calls: [{ index, function: { arguments: text } }] });
  }
  for (const content of pieces ?? []) yield chunk({ content });
  const usage = unnamed({ ...base, choices: [], usage: CHAT_USAGE });
  yield `${chunk({}, pieces ? 'stop' : 'tool_calls')}${usage}data: [DONE]\n\n`;
}

export const STREAMS = { anthropic, openai: responses, google: gemini, 'openai-compatible': chat };

/** For a Chat Completions request that asks for no stream. */
export function wholeChatAnswer({ id, model, calls, pieces }) {
  const message = pieces
    ? { content: [...pieces].join('') }
    : { content: null, tool_calls: calls.map((call) => chatCall(call, call.arguments)) };
  const finish_reason = pieces ? 'stop' : 'tool_calls';
  const choices = [{ index: 0, message: { role: 'assistant', ...message }, finish_reason }];
  return JSON.stringify({ id, object: 'chat.completion', created: 1, model, choices, usage: CHAT_USAGE });
}
