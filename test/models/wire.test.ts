import { once } from 'node:events';
import { createServer } from 'node:http';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { everyServer, useModels } from '../support/models';
import { answerIn, open, Provider, refusal, sse } from '../support/provider-streams';
import { openaiError } from '../support/providers/errors';
import { sendJson } from '../support/providers/wire';
import { until } from '../support/until';

const { provider, stack, play } = useModels(
  (url) => `
    import { createAnthropic } from ${JSON.stringify(require.resolve('ai-sdk-7-anthropic'))};
    const { anthropic, google, generic } = ${JSON.stringify(everyServer(url))};
    const tools = { look: { execute: () => 'Seen.' } };
    const spare = { ...anthropic, price: { input: 1, output: 1 } };
    export default { agents: {
      google: { model: google }, anthropic: { model: anthropic }, generic: { model: generic, maxRetries: 1 },
      impatient: { model: generic, modelIdleMs: 1000, maxRetries: 2 },
      backed: { model: generic, tools, fallbackModels: [google, spare], maxRetries: 1, price: { input: 9, output: 9 } },
      hurried: { model: generic, fallbackModels: [spare], modelTimeoutMs: 2000 },
      seven: { model: createAnthropic({ baseURL: anthropic.baseURL, apiKey: 'a-key' })('claude-sonnet-4-5'), tools },
    } };`,
);

const says = (text, api = 'chat') => answerIn(api, { blocks: [{ text }] });
const refuses = (status, body, headers) => (response) => sendJson(response, { status, body }, headers);

test.each(
  [
    [
      'google',
      {
        error: {
          code: 429,
          message: 'Quota exceeded.',
          status: 'RESOURCE_EXHAUSTED',
          details: [{ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: '1.2s' }],
        },
      },
    ],
    ['generic', [{ error: { code: 429, message: 'Quota exceeded.', details: [{ retryDelay: '1.2s' }] } }]],
    ['generic', { error: { message: 'Rate limit reached. Please try again in 0m1.2s. Need more?' } }],
    ['generic', { error: { message: 'Slow down.' } }, { 'retry-after-ms': '1200' }],
  ].map(([agent, body, headers = {}]) => [agent, body, headers]),
)('a wait that Retry-After does not give is honoured (%#)', async (agent, body, headers) => {
  const { turn, requests } = await play(agent, {
    answers: [refuses(429, body, headers), says('Fine.', agent === 'google' ? agent : 'chat')],
  });
  expect(turn.response).toBe('Fine.');
  expect(requests[1].at - requests[0].at).toBeGreaterThanOrEqual(1190);
});

test.each([
  [400, { object: 'error', message: 'The cause.' }],
  [400, { error: 'The cause.' }],
  [404, { detail: 'The cause.' }],
  [422, { message: { detail: [{ loc: ['body', 'x'], msg: 'The cause.' }] } }],
  [400, [{ error: { message: 'The cause.' } }]],
  [400, { errors: [{ message: 'The cause.' }] }],
  [400, { error: { message: 'Provider returned error', metadata: { raw: '{"message":"The cause."}' } } }],
  [200, { error: { message: 'The cause.' } }],
  [403, 'The cause.'],
  [403, '<html><title>The cause.</title><body>More</body></html>'],
  [200, sse([{ object: 'error', message: 'The cause.' }])],
])("an error's text reaches the user from wherever it is: %i %j", async (status, body) => {
  const answer =
    typeof body === 'string' ? (response) => response.writeHead(status).end(body) : refuses(status, body);
  expect((await play('generic', { answers: [answer] })).failure.error).toMatch(
    /The cause\.( \(HTTP \d+\))?$/,
  );
});

describe('modelIdleMs', () => {
  test('a stream that stalls, before or after its first words, is closed and tried again', async () => {
    let closed = 0;
    const silent = (response) => response.on('close', () => closed++);
    const stalls = (response) => {
      open(silent(response)).write(sse(says('Hel').slice(0, 1)));
      const keepAlive = setInterval(() => response.write(': still here\n\n'), 100);
      response.on('close', () => clearInterval(keepAlive));
    };
    expect((await play('impatient', { answers: [silent, stalls, says('Hello.')] })).turn.response).toBe(
      'Hello.',
    );
    await until(() => closed === 2);
    expect((await play('impatient', { answers: [silent, silent, silent] })).failure.error).toContain(
      'modelIdleMs (1000 ms)',
    );
  });

  test('a slow stream that keeps going is left alone', async () => {
    const events = answerIn('chat', { blocks: Array(15).fill({ text: 'a' }) });
    const slow = (response) => {
      open(response);
      const timer = setInterval(
        () => (events.length > 0 ? response.write(sse([events.shift()])) : response.end()),
        100,
      );
      response.on('close', () => clearInterval(timer));
    };
    expect((await play('impatient', { answers: [slow] })).turn.response).toBe('a'.repeat(15));
  });
});

describe('fallbackModels', () => {
  const busy = refusal(503, 'Busy');
  const apis = ({ requests }) => requests.map(({ api }) => api);

  test('each takes over when retries run out, the step names who answered at their price, and the next step starts anew', async () => {
    const looks = answerIn('chat', { blocks: [{ call: { name: 'look', id: 'functions.look:0' } }] });
    const played = await play('backed', {
      answers: [looks, busy, busy, busy, busy, says('Fine.', 'anthropic')],
    });
    expect([played.turn.response, played.refusals]).toEqual(['Fine.', []]);
    expect(apis(played)).toEqual(['chat', 'chat', 'chat', 'google', 'google', 'anthropic']);
    expect(played.dataOf('StepCompleted')).toMatchObject([
      { provider: 'openai-compatible', model: 'house-model', cost_usd: '0.000135' },
      { provider: 'anthropic', model: 'claude-sonnet-4-6', cost_usd: '0.000015' },
    ]);
    expect(apis(await play('backed', { thread: played.thread, answers: [says('Fine.')] }))).toEqual(['chat']);
  });

  test('an empty account and a model that runs out of time give way at once', async () => {
    const empty = (response) =>
      sendJson(response, openaiError('No credit.', null, 'insufficient_quota', 429));
    expect(apis(await play('backed', { answers: [empty, says('Fine.', 'google')] }))).toEqual([
      'chat',
      'google',
    ]);
    expect((await play('hurried', { answers: [() => {}, says('Fine.', 'anthropic')] })).turn.response).toBe(
      'Fine.',
    );
  });

  test('a wrong key is not hidden, and a stop asks no other model', async () => {
    const { failure, requests } = await play('backed', { answers: [refusal(401, 'Bad key')] });
    expect([failure.error, requests.length]).toEqual(['The model failed: Bad key (HTTP 401)', 1]);

    let isClosed = false;
    provider.prepare((response) => response.on('close', () => (isClosed = true)));
    const { thread } = await stack.send([], { agent: 'backed' });
    await until(() => provider.requests.length === 1);
    await stack.ok('POST', '/api/chat/stop', { thread_id: thread });
    expect((await stack.settled(thread))[0].state).toBe('Interrupted');
    await until(() => isClosed);
    expect(provider.requests).toHaveLength(1);
  });
});

test('a model object of AI SDK 7 reasons, calls a tool and answers', async () => {
  const first = answerIn('anthropic', {
    blocks: [{ thinking: 'Hm.', signature: 'c2V2ZW4' }, { call: { name: 'look' } }],
  });
  const { turn, requests, dataOf } = await play('seven', { answers: [first, says('Fine.', 'anthropic')] });
  expect(turn).toMatchObject({ response: 'Fine.', tool_calls: [{ result_preview: 'Seen.' }] });
  expect(requests[1].body.messages[1].content[0].signature).toBe('c2V2ZW4');
  expect(dataOf('ThreadCompleted')[0].cost_usd).toBe('0.00021');
});

describe('whatever HTTP allows', () => {
  const chunk = { choices: [{ delta: { content: 'Fine.' }, finish_reason: 'stop' }] };
  const stream = `data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`;
  const EVENTS = 'text/event-stream';

  test.each([
    ['gzip', { 'content-type': EVENTS, 'content-encoding': 'gzip' }, gzipSync(stream)],
    ['deflate', { 'content-type': EVENTS, 'content-encoding': 'deflate' }, deflateSync(stream)],
    ['brotli', { 'content-type': EVENTS, 'content-encoding': 'br' }, brotliCompressSync(stream)],
    [
      'two encodings',
      { 'content-type': EVENTS, 'content-encoding': 'gzip, BR' },
      brotliCompressSync(gzipSync(stream)),
    ],
    ['a repeated Content-Type', { 'content-type': [EVENTS, EVENTS] }, stream],
    ['a repeated label of JSON', { 'content-type': ['Application/JSON', 'application/json'] }, stream],
    ['no Content-Type', {}, stream],
  ])('an answer with %s is read', async (_name, headers, body) => {
    const { turn } = await play('generic', {
      answers: [(response) => response.writeHead(200, headers).end(body)],
    });
    expect(turn.response).toBe('Fine.');
  });

  test('an answer may follow early hints', async () => {
    const answer = (response) => {
      response.writeEarlyHints({ link: '</style.css>; rel=preload; as=style' });
      response.writeHead(200, { 'content-type': EVENTS }).end(stream);
    };
    expect((await play('generic', { answers: [answer] })).turn.response).toBe('Fine.');
  });

  test('a compressed refusal gives its cause', async () => {
    const headers = { 'content-type': 'application/json', 'content-encoding': 'gzip' };
    const refuse = (response) =>
      response.writeHead(400, headers).end(gzipSync('{"error":{"message":"No such model."}}'));
    expect((await play('generic', { answers: [refuse] })).failure.error).toContain('No such model.');
  });

  test.each([
    ['no body', 204, {}, /empty/i],
    ['a status that HTTP does not have', 999, {}, /The cause\./],
    ['a label of gzip on plain text', 200, { 'content-encoding': 'gzip' }, /header check/],
    ['six encodings', 200, { 'content-encoding': Array(6).fill('gzip').join() }, /more than 5 content enc/],
  ])('an answer with %s fails its turn, and says why', async (_name, status, headers, error) => {
    provider.respond = () => (response) => response.writeHead(status, headers).end('The cause.');
    expect((await play('generic')).failure.error).toMatch(error);
  });

  test('a model may listen on a port that browsers refuse', async () => {
    const hosts = [];
    const server = createServer(({ headers }, response) => {
      hosts.push(headers.host);
      response.writeHead(200, { 'content-type': EVENTS }).end(stream);
    });
    await once(server.listen(10080, '127.0.0.1'), 'listening');
    const redirect = (response) =>
      response.writeHead(307, { location: 'http://127.0.0.1:10080/chat/completions' }).end();
    const { turn } = await play('generic', { answers: [redirect] }).finally(() =>
      server.close().closeAllConnections(),
    );
    expect([turn.response, hosts]).toEqual(['Fine.', ['127.0.0.1:10080']]);
  });
});

describe('redirects', () => {
  const to = (status, location) => (response) => response.writeHead(status, { location }).end();

  test.each([307, 308])('a %i is followed with the same body and key', async (status) => {
    const { turn, requests } = await play('anthropic', {
      answers: [to(status, '/moved/messages'), says('Fine.', 'anthropic')],
    });
    expect(turn.response).toBe('Fine.');
    expect(requests[1]).toMatchObject({
      url: '/moved/messages',
      body: requests[0].body,
      headers: { 'x-api-key': 'a-key-for-tests' },
    });
  });

  test('no key follows to another server', async () => {
    const other = new Provider();
    await other.start();
    other.prepare(says('Fine.', 'anthropic'));
    const { turn } = await play('anthropic', { answers: [to(307, `${other.url}/messages`)] }).finally(() =>
      other.stop(),
    );
    expect(turn.response).toBe('Fine.');
    expect(JSON.stringify(other.requests[0].headers)).not.toContain('a-key-for-tests');
  });

  test('one that would lose the request, or never ends, says where it leads', async () => {
    expect((await play('generic', { answers: [to(301, '/v2/chat/completions')] })).failure.error).toMatch(
      /\/v2\/chat.*Correct baseURL/,
    );
    provider.respond = () => to(307, '/round/chat/completions');
    expect((await play('generic')).failure.error).toContain('redirects to');
  });
});
