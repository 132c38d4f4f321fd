import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import fc from 'fast-check';
import { LoopbackServer } from '../../../../../test/support/loopback-server';
import { AiSdkModel } from '../ai-sdk-model';
import { modelFetch } from '../model-fetch';
import { USUAL_RULES } from '../request/server-rules';
import { chatStream } from './stream';

class Replayer extends LoopbackServer {
  server = createServer(async (request, response) => {
    this.request = { url: request.url, key: request.headers.authorization, body: await json(request) };
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(this.stream);
  });
}
const server = new Replayer();
beforeAll(() => server.start());
afterAll(() => server.stop());

const optional = (fields) => fc.record(fields, { requiredKeys: [] });
const text = fc.constantFrom('Hi ', 'é😀', '', '<think>', '</think>', null);
const block = fc.constantFrom(
  { type: 'text', text: 'Said' },
  { type: 'thinking', thinking: [{ type: 'text', text: 'Hm' }] },
  { type: 'reference' },
);
const callPiece = fc.record(
  {
    index: fc.constantFrom(0, 1),
    id: fc.constantFrom('a', 'b', '', null),
    function: optional({
      name: fc.constantFrom('pay', 'look'),
      arguments: fc.constantFrom('{"a":', '1}', '{}', ''),
    }),
    extra_content: fc.constant({ google: { thought_signature: 'sig' } }),
  },
  { requiredKeys: ['function'] },
);
const delta = fc.oneof(
  optional({ content: text, reasoning_content: text, reasoning: text }),
  fc.record({ content: fc.array(block, { maxLength: 2 }) }),
  fc.record({ refusal: fc.constantFrom('No.', false) }),
  fc.record({ tool_calls: fc.array(callPiece, { maxLength: 2 }) }),
);
const usage = {
  prompt_tokens: 9,
  completion_tokens: 4,
  total_tokens: 15,
  prompt_tokens_details: { cached_tokens: 2 },
};
const finish = fc
  .constantFrom('stop', 'tool_calls', 'length', 'content_filter', 'eos')
  .map((finish_reason) => ({ choices: [{ finish_reason }] }));
const ending = fc.oneof(
  { weight: 4, arbitrary: fc.tuple(finish, fc.constantFrom({ choices: [], usage }, '[DONE]')) },
  fc.constantFrom(
    [],
    [{ choices: [], usage }],
    [{ error: { message: 'Busy', code: 503 } }],
    [{ error: 'Broken' }],
    [{ choices: 7 }],
    ['{"choices":['],
  ),
);
const options = optional({
  user: fc.constant('kim'),
  reasoningEffort: fc.constantFrom('low', null),
  reasoning_effort: fc.constant('high'),
  textVerbosity: fc.constant('low'),
  strictJsonSchema: fc.boolean(),
  max_tokens: fc.constant(7),
  top_k: fc.constant(3),
  tool_choice: fc.constant('required'),
});
const settings = optional({
  maxOutputTokens: fc.constant(100),
  temperature: fc.constant(0),
  providerOptions: optional({ openaiCompatible: options, 'openai-compatible': options }),
});

async function outcome(given, includeUsage, isDirect) {
  const connection = { baseURL: `${server.url}/v1/`, apiKey: 'key', includeUsage };
  const model = new AiSdkModel(
    createOpenAICompatible({ ...connection, name: 'openai-compatible', fetch: modelFetch })('house'),
    { provider: 'openai-compatible', rules: USUAL_RULES, isModelObject: false },
    { ...given, streamParts: isDirect ? chatStream({ ...connection, model: 'house' }) : undefined },
  );
  const deltas = [];
  const answer = await model
    .complete({
      instructions: 'Help.',
      messages: [{ role: 'user', text: 'Hello' }],
      tools: [{ name: 'pay', description: 'Pays', inputSchema: { type: 'object' } }],
      signal: new AbortController().signal,
      onDelta: (...piece) => deltas.push(piece),
    })
    .catch(({ message, kind }) => ({ message, kind }));
  // An id that the server did not give is random.
  const calls = answer.calls?.map((call) => ({ ...call, id: call.id.length > 1 ? 'made up' : call.id }));
  return { request: server.request, answer: { ...answer, calls }, deltas: calls && deltas };
}

test('it sends what the provider package sends, and reads any stream as the package does', async () => {
  let answered = 0;
  const property = fc.asyncProperty(
    fc.array(delta, { maxLength: 6 }),
    ending,
    settings,
    fc.boolean(),
    async (deltas, last, given, includeUsage) => {
      server.stream = [...deltas.map((one) => ({ choices: [{ delta: one }] })), ...last]
        .map((chunk) => `data: ${typeof chunk === 'string' ? chunk : JSON.stringify(chunk)}`)
        .join('\n\n');
      const expected = await outcome(given, includeUsage, false);
      expect(await outcome(given, includeUsage, true)).toEqual(expected);
      if (expected.deltas) answered++;
    },
  );
  await fc.assert(property, { seed: Number(process.env.SEED ?? 19), numRuns: 250 });
  expect(answered).toBeGreaterThan(60);
});
