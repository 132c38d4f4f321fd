import { parseOrUndefined } from './json';

/** The body that an API gives without streaming, from the events that it would have streamed. */
export const wholeAnswer = (api, events) => ({ anthropic, openai, google, chat })[api](events);

function anthropic(events) {
  const message = { type: 'message', role: 'assistant', content: [], stop_reason: null };
  const inputTexts = [];
  for (const event of events) {
    const { type, index, delta } = event;
    if (type === 'message_start') Object.assign(message, event.message, { content: [] });
    if (type === 'message_delta')
      Object.assign(message, delta, { usage: { ...message.usage, ...event.usage } });
    if (type === 'content_block_start') message.content[index] = { ...event.content_block };
    const block = message.content[index];
    if (type !== 'content_block_delta' || !block) continue;
    for (const field of ['text', 'thinking', 'signature']) append(block, field, delta[field]);
    if (delta.type === 'input_json_delta') {
      append(inputTexts, index, delta.partial_json);
      block.input = parseOrUndefined(inputTexts[index]) ?? {};
    }
  }
  return { ...message, content: message.content.filter(Boolean) };
}

function openai(events) {
  const ofType = (wanted) => events.filter(({ type }) => type === `response.${wanted}`);
  const textOf = (kind, id) =>
    ofType(`${kind}.delta`)
      .filter(({ item_id }) => item_id === id)
      .map(({ delta }) => delta)
      .join('');
  const output = ofType('output_item.done').map(({ item }) => {
    if (item.type === 'message') {
      const part = { type: 'output_text', text: textOf('output_text', item.id), annotations: [] };
      return { role: 'assistant', content: [part], ...item };
    }
    if (item.type !== 'reasoning') return item;
    const text = textOf('reasoning_summary_text', item.id);
    return { summary: text ? [{ type: 'summary_text', text }] : [], ...item };
  });
  return Object.assign({ object: 'response' }, ...events.map(({ response }) => response), { output });
}

function google(events) {
  const candidates = events.flatMap((event) => event.candidates ?? []);
  const answer = Object.assign({}, ...events);
  if (candidates.length === 0) return answer;
  const content = { role: 'model', parts: candidates.flatMap((candidate) => candidate.content?.parts ?? []) };
  return { ...answer, candidates: [Object.assign({}, ...candidates, { content })] };
}

function chat(events) {
  const message = { role: 'assistant', content: null };
  const choices = events.flatMap((event) => event.choices ?? []);
  for (const delta of choices.map((choice) => choice.delta ?? {})) {
    for (const field of ['content', 'reasoning', 'reasoning_content']) append(message, field, delta[field]);
    for (const { text, ...fields } of delta.reasoning_details ?? []) {
      const details = (message.reasoning_details ??= []);
      const detail = (details[fields.index ?? details.length] ??= {});
      append(Object.assign(detail, fields), 'text', text);
    }
    for (const { index, function: piece, ...fields } of delta.tool_calls ?? []) {
      const calls = (message.tool_calls ??= []);
      const call = (calls[index ?? calls.length] ??= { type: 'function', function: {} });
      Object.assign(call, fields);
      for (const field of ['name', 'arguments']) append(call.function, field, piece?.[field]);
    }
  }
  // A stream may number its calls from 1, which leaves a hole.
  message.tool_calls &&= message.tool_calls.filter(Boolean);
  const finish_reason = choices.findLast((choice) => choice.finish_reason)?.finish_reason ?? null;
  return {
    id: 'chatcmpl-1',
    ...Object.assign({}, ...events),
    object: 'chat.completion',
    choices: [{ index: 0, message, finish_reason }],
  };
}

function append(target, field, piece) {
  if (typeof piece === 'string') target[field] = (target[field] ?? '') + piece;
}
