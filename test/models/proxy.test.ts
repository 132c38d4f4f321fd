import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { certificate } from '../support/certificates';
import { useModels } from '../support/models';
import { answerIn } from '../support/provider-streams';
import { scratchDir } from '../support/stack';

const portOf = (server) => server.address().port;
const listening = (server) => once(server.listen(0, '127.0.0.1'), 'listening');
const { cert, key } = certificate(scratchDir(), 'model', { host: 'DNS:model.test' });
const secure = createTlsServer({ cert: readFileSync(cert), key: readFileSync(key) }, (incoming, response) =>
  provider.handle(incoming, response),
);

/** What the proxy was asked for. Whatever that is, it connects only to the fakes. */
const proxied = [];
const proxy = createServer((incoming, response) => {
  const { url, method, headers } = incoming;
  if (url === 'http://crm.test/mcp') return void response.writeHead(403).end('Refused by the proxy');
  proxied.push([`${method} ${url}`, headers['proxy-authorization']]);
  const onward = forward(provider.url + new URL(url).pathname, { method, headers }, (answer) =>
    answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
  );
  incoming.pipe(onward);
}).on('connect', ({ url, headers }, socket) => {
  proxied.push([`CONNECT ${url}`, headers['proxy-authorization']]);
  socket.write('HTTP/1.1 200 OK\r\n\r\n');
  const onward = connect(portOf(secure), '127.0.0.1').on('error', () => socket.destroy());
  socket
    .on('error', () => onward.destroy())
    .pipe(onward)
    .pipe(socket);
});

beforeAll(() => Promise.all([listening(secure), listening(proxy)]));
afterAll(() => [secure, proxy].forEach((server) => server.close().closeAllConnections()));
beforeEach(() => (proxied.length = 0));

const { provider, play } = useModels(
  (url) => `
    const at = (baseURL) => ({ model: { provider: 'openai-compatible', name: 'house-model', baseURL }, maxRetries: 0 });
    export default { agents: { plain: at('http://model.test/v1'), secure: at('https://model.test/v1'), direct: at('${url}'),
      tooled: { ...at('${url}'), mcpServers: { crm: { url: 'http://crm.test/mcp' } } } } };`,
  () => ({
    HTTP_PROXY: `127.0.0.1:${portOf(proxy)}`,
    HTTPS_PROXY: `http://ada:secret@127.0.0.1:${portOf(proxy)}`,
    NO_PROXY: 'localhost, 127.0.0.1',
    NODE_EXTRA_CA_CERTS: cert,
  }),
);

test.each([
  ['plain', [['POST http://model.test/v1/chat/completions', undefined]]],
  ['secure', [['CONNECT model.test:443', `Basic ${btoa('ada:secret')}`]]],
  ['direct', []],
])('the %s model is reached as the environment says', async (agent, expected) => {
  const { turn } = await play(agent, { answers: [answerIn('chat', { blocks: [{ text: 'Fine.' }] })] });
  expect([turn.response, proxied]).toEqual(['Fine.', expected]);
});

test('an MCP server is asked for through the proxy too', async () => {
  expect((await play('tooled')).failure.error).toContain('Refused by the proxy');
});
