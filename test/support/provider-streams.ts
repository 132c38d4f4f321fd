import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/** A model's server that gives prepared answers in order: a list of stream events, or a function of the response. */
export class Provider {
  answers = [];
  requests = [];
  server = createServer(async (request, response) => {
    const { url, headers } = request;
    this.requests.push({ url, headers, at: Date.now(), body: await json(request) });
    const answer = this.answers.shift() ?? refusal(400, 'No answer is left.');
    if (typeof answer === 'function') answer(response);
    else open(response).end(sse(answer));
  });

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.server.address().port}`;
  }

  stop() {
    this.server.close();
    this.server.closeAllConnections();
  }

  prepare(...answers) {
    this.answers = answers;
    this.requests = [];
  }
}

export const open = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });
export const sse = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');

export const refusal = (status, message, headers) => (response) =>
  response
    .writeHead(status, { 'content-type': 'application/json', ...headers })
    .end(JSON.stringify({ type: 'error', error: { type: 'refused', message } }));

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
