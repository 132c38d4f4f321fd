import { once } from 'node:events';
import { connect } from 'node:net';
import { TOKEN, useStack } from '../support/stack';
import { until } from '../support/until';

const stack = useStack();

async function connectTo(url) {
  const socket = connect(new URL(url).port, '127.0.0.1');
  await once(socket, 'connect');
  return socket;
}

test('a stopping gateway answers a request under way, and waits for no idle connection', async () => {
  const gateway = await stack.run('gateway');
  const [unused, busy] = [await connectTo(gateway.url), await connectTo(gateway.url)];
  const body = JSON.stringify({ content: stack.world.script(['Hello.']) });
  let answer = '';
  busy.on('data', (data) => (answer += data));
  busy.write(
    `POST /api/conversations HTTP/1.1\r\nHost: gateway\r\nAuthorization: Bearer ${TOKEN}\r\n` +
      `Content-Type: application/json\r\nContent-Length: ${body.length}\r\nExpect: 100-continue\r\n\r\n`,
  );
  await until(() => answer.includes('100 Continue'));

  const stopping = gateway.stop();
  await until(() => unused.closed);
  busy.write(body);
  await until(() => busy.closed);
  await stopping;

  expect(answer).toContain('HTTP/1.1 202');
});
