import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:https';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildAgents, configSchema } from '@threadlog/runtime';
import { certificate } from '../support/certificates';
import { useJudgedAnswers } from '../support/judged-answers';
import { everyServer } from '../support/models';
import { chat } from '../support/provider-streams';
import { anthropicError, openaiError } from '../support/providers/errors';
import { sendJson } from '../support/providers/wire';

const { provider, agentWith } = useJudgedAnswers();

async function kindFrom(model) {
  const agents = await buildAgents(configSchema.parse({ agents: { default: { model } } }), '.', {});
  const request = { messages: [{ role: 'user', text: 'Hello.' }], tools: [], onDelta() {} };
  const answer = agents.get('default').model.complete({ ...request, signal: new AbortController().signal });
  return answer.catch(({ kind }) => kind);
}

const said = (status, message, code) => openaiError(message, null, code, status);
const geminiQuota = (quotaId, limit) => ({
  status: 429,
  body: {
    error: {
      code: 429,
      message: `You exceeded your current quota, please check your plan and billing details.\n* Quota exceeded for metric: generate_content_free_tier_requests, limit: ${limit}\nPlease retry in 8.9s.`,
      status: 'RESOURCE_EXHAUSTED',
      details: [{ violations: [{ quotaId }] }, { retryDelay: '8s' }],
    },
  },
});
const USAGE_LIMIT = anthropicError(
  'You have reached your specified API usage limits. You will regain access on 2027-02-01 at 00:00 UTC.',
);
const RETIRED = anthropicError('model: claude-3-opus-20240229', 404, 'not_found_error');

const REFUSALS = {
  exhausted: [
    USAGE_LIMIT,
    anthropicError('You have reached your specified workspace API usage limits.'),
    anthropicError('This organization has been disabled.'),
    said(400, 'Billing hard limit has been reached', 'billing_hard_limit_reached'),
    said(429, 'Your team has either used all available credits or reached its monthly spending limit.'),
    said(403, 'Key limit exceeded (total limit).'),
    said(403, 'This API method requires billing to be enabled.'),
    said(400, 'Budget has been exceeded! Current cost: 10.2, Max budget: 10'),
    said(
      429,
      'Rate limit reached for model `llama-3.3-70b` on tokens per day (TPD): Limit 100000, Used 97875',
    ),
    said(429, 'Rate limit exceeded: free-models-per-day'),
    said(429, 'Too many tokens per day, please wait before trying again.'),
    said(
      429,
      'Requests have exceeded the token rate limit of your pricing tier. Please retry after 86400 seconds.',
    ),
    geminiQuota('GenerateRequestsPerDayPerProjectPerModel-FreeTier', 200),
    geminiQuota('GenerateRequestsPerMinutePerProjectPerModel-FreeTier', 0),
    RETIRED,
    said(404, 'The model `gpt-4-32k` does not exist or you do not have access to it.', 'model_not_found'),
    said(400, 'The model `llama3-70b-8192` has been decommissioned and is no longer supported.'),
    said(
      404,
      'models/gemini-1.5-pro is not found for API version v1beta, or is not supported for generateContent.',
    ),
    said(404, 'This model models/gemini-2.0-flash is no longer available to new users.'),
    said(
      404,
      'Publisher Model `projects/p/locations/l/publishers/google/models/gemini-1.0-pro` was not found',
    ),
    said(404, 'This model version has reached the end of its life.'),
    said(404, 'The API deployment for this resource does not exist.', 'DeploymentNotFound'),
    said(404, 'No endpoints found for anthropic/claude-2.'),
    said(404, 'model "llama3" not found, try pulling it first'),
    said(400, 'Model Not Exist'),
    said(500, 'Jinja Exception: System message must be at the beginning.'),
    said(500, 'tools param requires --jinja flag'),
    said(500, 'model requires more system memory (48 GiB) than is available (16 GiB)'),
    said(501, 'Not implemented'),
  ],
  passing: [
    geminiQuota('GenerateRequestsPerMinutePerProjectPerModel-FreeTier', 10),
    said(
      429,
      'Rate limit reached on tokens per minute (TPM): Limit 6000, Used 5000, Requested 2000. Upgrade at /settings/billing',
    ),
    said(429, "This request would exceed your organization's rate limit of 30,000 input tokens per minute."),
    said(408, 'Your request timed out'),
    said(424, 'The model failed while it processed the request.'),
    said(498, 'Flex tier capacity exceeded'),
    said(503, 'Loading model'),
    anthropicError('Overloaded', 529, 'overloaded_error'),
    anthropicError('Overloaded', 200, 'overloaded_error'),
  ],
  overflow: [
    said(
      429,
      'Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 45000.',
      'rate_limit_exceeded',
    ),
    said(
      413,
      'Request too large for model `qwen3-32b` on tokens per minute (TPM): Limit 6000, Requested 9000',
    ),
    said(500, 'Context size has been exceeded.'),
  ],
  garbled: [
    said(400, 'Failed to call a function. Please adjust your prompt.', 'tool_use_failed'),
    said(500, `error parsing tool call: raw='{"note":"insufficient funds', err=unexpected end of JSON input`),
    said(500, 'Failed to parse input at pos 12: <tool_call>'),
    said(424, 'Model produced invalid sequence as part of ToolUse.'),
  ],
  refused: [
    said(404, 'Not Found'),
    said(404, 'No endpoints found that support tool use.'),
    said(400, '`temperature` is deprecated for this model.'),
    said(400, "Invalid schema for function 'set_rate_limit': 'per_day' is not valid."),
    said(401, 'Incorrect API key provided.'),
  ],
};

describe.each(Object.entries(REFUSALS))('%s', (kind, refusals) => {
  test.each(refusals.map((refusal) => [refusal.status, refusal.body.error.message, refusal]))(
    '%i %j',
    async (_status, _message, refusal) => {
      provider.prepare((response) => sendJson(response, refusal));
      expect(await kindFrom(everyServer(provider.url).generic)).toBe(kind);
    },
  );
});

test.each([
  ['passing', { error: { message: 'Upstream failed.', code: '502' } }],
  ['passing', { object: 'error', message: 'The engine died.', code: 500 }],
  ['passing', { error: { message: 'The server is busy.' } }],
  ['refused', { error: { message: 'The parameter is wrong.', code: 1210 } }],
])('an error inside a stream is %s: %j', async (kind, event) => {
  provider.prepare([chat([{ content: 'Hel' }])[0], event]);
  expect(await kindFrom(everyServer(provider.url).generic)).toBe(kind);
});

const failure = (message, fields) => Object.assign(new Error(message), fields);

test.each([
  ['passing', { message: 'Too many tokens, please wait before trying again.' }],
  [
    'passing',
    { message: 'The system encountered an unexpected error during processing. Try your request again.' },
  ],
  ['passing', failure('Slow down.', { name: 'ThrottlingException' })],
  ['passing', failure('It failed.', { $metadata: { httpStatusCode: 503 } })],
  ['passing', failure('It failed.', { status: 529 })],
  ['passing', failure('terminated', { cause: failure('other side closed', { code: 'UND_ERR_SOCKET' }) })],
  ['passing', failure('getaddrinfo failed', { code: 'EAI_AGAIN' })],
  ['overflow', { message: 'Input is too long for requested model.' }],
  ['refused', failure('Could not load credentials from any providers')],
  ['refused', new TypeError('x is not a function')],
])("a model object's error is %s (%#)", async (kind, error) => {
  const doStream = async () => ({ stream: ReadableStream.from([{ type: 'error', error }]) });
  expect(
    await kindFrom({ specificationVersion: 'v3', provider: 'amazon-bedrock', modelId: 'nova', doStream }),
  ).toBe(kind);
});

test('no wait cures a bad certificate, but one may cure a server that is down', async () => {
  const dir = mkdtempSync(join(tmpdir(), 'threadlog-certificate-'));
  const { cert, key } = certificate(dir, 'model');
  const server = createServer({ cert: readFileSync(cert), key: readFileSync(key) });
  rmSync(dir, { recursive: true });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { generic } = everyServer(`https://127.0.0.1:${server.address().port}`);
  const untrusted = await kindFrom(generic);
  await once(server.close(), 'close');
  expect([untrusted, await kindFrom(generic)]).toEqual(['exhausted', 'passing']);
});

test.each([USAGE_LIMIT, RETIRED])('the fallback is asked at once after %j', async (refusal) => {
  const { anthropic, generic } = everyServer(provider.url);
  const play = await agentWith({ model: anthropic, fallbackModels: [generic], maxRetries: 4 });
  const { reply, requests } = await play([
    (response) => sendJson(response, refusal),
    chat([{ content: 'Fine.' }]),
  ]);
  expect([reply, requests.map(({ api }) => api)]).toEqual(['Fine.', ['anthropic', 'chat']]);
});

test('a web page in place of an answer fails at once, and names baseURL', async () => {
  const play = await agentWith({ model: everyServer(provider.url).generic, maxRetries: undefined });
  const page = (response) =>
    response.writeHead(200, { 'content-type': 'text/html' }).end('<!doctype html><p>Hi');
  const { error, requests } = await play([page]);
  expect([error, requests.length]).toEqual([expect.stringContaining('Check baseURL'), 1]);
});
