import { newUser } from '../support/sse';
import { TOKEN, useStack } from '../support/stack';

const PAGE = 'https://chat.example.com';
const stack = useStack({ env: { THREADLOG_CORS_ORIGINS: `${PAGE}, http://localhost:5173` } });

test('only listed origins get CORS headers, on streams and errors too', async () => {
  const allowed = async (origin, method, path, options) => {
    const headers = { origin, 'access-control-request-method': 'DELETE', ...options };
    const response = await fetch(stack.gateway.url + path, { method, headers });
    await response.body?.cancel();
    return [response.status, response.headers.get('access-control-allow-origin')];
  };
  const { token } = await newUser(stack, 'page');
  expect(await allowed(PAGE, 'OPTIONS', '/api/chat/send')).toEqual([204, PAGE]);
  expect(await allowed(PAGE, 'GET', '/api/me')).toEqual([401, PAGE]);
  expect(await allowed(PAGE, 'GET', `/api/chat/events?token=${token}`)).toEqual([200, PAGE]);
  expect(await allowed(`${PAGE}.example.org`, 'GET', `/api/chat/events?token=${token}`)).toEqual([200, null]);
  const wrong = await stack.cli(['gateway'], { THREADLOG_CORS_ORIGINS: '*' });
  expect(wrong.stderr).toContain('THREADLOG_CORS_ORIGINS');
});

test.each([
  ['GET', '/api/me', 200],
  ['GET', '/api/chat/events', 200],
  ['GET', '/api/chat/history?thread_id=none', 400],
  ['GET', '/docs-of-nothing', 404],
  ['POST', '/api/chat/send', 415],
])('the answer to %s %s has security headers', async (method, path, expected) => {
  const { status, headers, body } = await fetch(stack.gateway.url + path, {
    method,
    headers: { authorization: `Bearer ${TOKEN}` },
    body: method === 'POST' ? 'plain text' : undefined,
  });
  await body?.cancel();

  expect(status).toBe(expected);
  expect(Object.fromEntries(headers)).toMatchObject({
    'content-security-policy': "default-src 'none';frame-ancestors 'none'",
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'no-referrer',
  });
});

test('/docs has all its files from the gateway', async () => {
  const docs = await stack.http('GET', '/docs', undefined, { token: null });
  expect(docs.headers.get('content-security-policy')).toContain("default-src 'self'");
  const files = [...docs.body.matchAll(/(?:src|href)=["']([^"'#]+)/g)].map(
    ([, file]) => new URL(file, `${stack.gateway.url}/docs`),
  );
  expect(new Set(files.map(({ origin }) => origin))).toEqual(new Set([stack.gateway.url]));
  for (const file of files)
    expect((await stack.http('GET', file.pathname, undefined, { token: null })).status).toBe(200);
});
