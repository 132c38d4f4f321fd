/** The stream events of each API, for tests that need to control every one of them. */

export const anthropic = {
  text: (text) => [
    { type: 'text', text: '' },
    { type: 'text_delta', text },
  ],
  thinking: (thinking, signature) => [
    { type: 'thinking', thinking: '' },
    { type: 'thinking_delta', thinking },
    { type: 'signature_delta', signature },
  ],
  call: (id, name, partial_json, type = 'tool_use') => [
    { type, id, name, input: {} },
    { type: 'input_json_delta', partial_json },
  ],
  /** Each block is its start followed by its deltas. */
  message: (blocks, stop_reason = 'end_turn', usage = { input_tokens: 10, output_tokens: 5 }) => [
    { type: 'message_start', message: { id: 'msg_1', model: 'claude', usage } },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: 'content_block_start', index, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]),
    { type: 'message_delta', delta: { stop_reason }, usage },
    { type: 'message_stop' },
  ],
};

export const responses = (...items) => [
  { type: 'response.created', response: { id: 'resp_1', created_at: 1, model: 'gpt-5' } },
  ...items.flatMap(({ text, ...item }, output_index) => [
    { type: 'response.output_item.added', output_index, item },
    ...(text ? [{ type: 'response.output_text.delta', output_index, item_id: item.id, delta: text }] : []),
    { type: 'response.output_item.done', output_index, item: { ...item, status: 'completed' } },
  ]),
  { type: 'response.completed', response: { usage: { input_tokens: 10, output_tokens: 5 } } },
];

export const gemini = (...parts) => [
  ...parts.map((part) => ({ candidates: [{ content: { role: 'model', parts: [part] } }] })),
  {
    candidates: [{ finishReason: 'STOP' }],
    usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 5 },
  },
];

export const chat = (deltas, finish_reason = 'stop', usage = { prompt_tokens: 10, completion_tokens: 5 }) => [
  ...deltas.map((delta) => ({ choices: [{ index: 0, delta }] })),
  { choices: [{ index: 0, delta: {}, finish_reason }], usage },
];
