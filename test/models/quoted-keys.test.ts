import { createServer } from 'node:http';
import { LoopbackServer } from '../support/loopback-server';
import { open, sendJson, sse } from '../support/providers/wire';
import { useStack } from '../support/stack';

/** A model's server that fails as the test says. */
class Complainer extends LoopbackServer {
  server = createServer((request, response) => request.resume().on('end', () => this.fail(response)));
}
const provider = new Complainer();
beforeAll(() => provider.start());
afterAll(() => provider.stop());

const from = (name) => JSON.stringify(require.resolve(name));
const stack = useStack({
  apart: ['engine'],
  env: { HOUSE_LLM: 'plain words from afar', GATEWAY_API_KEY: 'only-in-the-environment' },
  config: () => `
    import { request } from 'node:http';
    import { text } from 'node:stream/consumers';
    import { createAnthropic } from ${from('@ai-sdk/anthropic')};
    import { createOpenAI } from ${from('@ai-sdk/openai')};
    import { createOpenAICompatible } from ${from('@ai-sdk/openai-compatible')};
    const baseURL = ${JSON.stringify(provider.url)};
    const compatible = (options) => createOpenAICompatible({ name: 'house', baseURL, ...options })('house-model');
    const overNodeHttp = (url, { method, headers, body }) => new Promise((resolve) =>
      request(url, { method, headers }, async (answer) =>
        resolve(new Response(await text(answer), { status: answer.statusCode }))).end(body));
    const unseen = (status, message) => async () => Response.json({ error: { message } }, { status });
    const models = {
      openai: createOpenAI({ baseURL, apiKey: 'correct-horse-battery' }).chat('gpt-4o'),
      anthropic: createAnthropic({ baseURL, apiKey: '0123456789abcdef' })('claude-sonnet-4-5'),
      short: compatible({ apiKey: 'k3y' }),
      environment: compatible({ apiKey: process.env.HOUSE_LLM }),
      header: compatible({ headers: { 'X-House-Pass': 'open/sesame+1' } }),
      basic: compatible({ headers: { Authorization: 'Basic ' + btoa('ada:swordfish') } }),
      cookie: compatible({ headers: { Cookie: 'a=1; session=crumbs-of-a-key' } }),
      query: compatible({ queryParams: { code: 'in the/address' } }),
      ownFetch: compatible({ fetch: (url, init) => fetch(url, { ...init, headers: { 'x-key': 'added-on-the-way' } }) }),
      nodeHttp: compatible({ apiKey: 'sent-by-node-http', fetch: overNodeHttp }),
      configured: { provider: 'openai-compatible', name: 'house-model', baseURL, apiKey: 'c0nf', headers: { 'X-House-Pass': 'in-the-config' } },
      broken: compatible({ apiKey: 'first-line\\nsecond-line' }),
      unseen: compatible({ apiKey: 'never-on-the-wire', fetch: unseen(401, 'Bad key never-on-the-wire') }),
      unseenFromEnvironment: compatible({ fetch: unseen(400, 'Bad key ' + process.env.GATEWAY_API_KEY) }),
    };
    const agents = Object.entries(models).map(([name, model]) => [name, { model, maxRetries: 0 }]);
    export default { redact: false, agents: Object.fromEntries(agents) };`,
});

const refuses =
  (message, status = 401) =>
  (response) =>
    sendJson(response, { status, body: { error: { message } } });

/** The error in the log, once `key` is known to be nowhere. */
async function failureOf(agent, key, fail) {
  provider.fail = fail;
  const { thread, turn } = await stack.play([], { agent });
  const events = await stack.events(thread);
  const output = stack.processes.map(({ stdout = '', stderr }) => stdout + stderr);
  expect(JSON.stringify([events, turn, output])).not.toContain(key);
  return events.find(({ type }) => type === 'ThreadFailed').data.error;
}

test.each([
  ['openai', 'correct-horse-battery'],
  ['anthropic', '0123456789abcdef'],
  ['short', 'k3y'],
  ['environment', 'plain words from afar'],
  ['header', 'open/sesame+1'],
  ['header', 'open%2Fsesame%2B1'],
  ['basic', 'swordfish'],
  ['cookie', 'crumbs-of-a-key'],
  ['query', 'in the/address'],
  ['query', 'in+the%2Faddress'],
  ['ownFetch', 'added-on-the-way'],
  ['nodeHttp', 'sent-by-node-http'],
  ['configured', 'in-the-config'],
  ['configured', 'c0nf'],
])('the key of the model "%s" is removed from a refusal that quotes it as %s', async (agent, key) => {
  expect(await failureOf(agent, key, refuses(`The key '${key}' may not use house-model.`))).toBe(
    "The model failed: The key '[REDACTED]' may not use house-model. (HTTP 401)",
  );
});

test.each([
  ['openai', 'correct-horse-battery', { choices: [{ index: 0, delta: { content: 'Hel' } }] }],
  [
    'anthropic',
    '0123456789abcdef',
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
  ],
])('the key of the model "%s" is removed from an error in mid-stream', async (agent, key, first) => {
  const error = { type: 'error', error: { type: 'revoked', message: `${key} was revoked` } };
  const fail = (response) => open(response).end(sse([first, error]));
  expect(await failureOf(agent, key, fail)).toContain('[REDACTED] was revoked');
});

test('no part of a key stays where a long error is cut', async () => {
  const message = `${'.'.repeat(1985)} correct-horse-battery`;
  expect(await failureOf('openai', 'correct-horse', refuses(message, 500))).toContain('. [REDACTED]');
});

test('a short key is not looked for inside words', async () => {
  expect(await failureOf('configured', "'c0nf'", refuses("Check 'c0nf' in your c0nfig."))).toContain(
    "Check '[REDACTED]' in your c0nfig.",
  );
});

test('a key that cannot be sent is not quoted', async () => {
  expect(await failureOf('broken', 'second-line')).toMatch(/line break.*Correct/);
});

test("a model that sends by means of its own has its refusal's words withheld", async () => {
  expect(await failureOf('unseen', 'never-on-the-wire')).toMatch(/refused the credentials.*HTTP 401/);
  expect(await failureOf('unseenFromEnvironment', 'only-in-the-environment')).toContain('Bad key [REDACTED]');
});
