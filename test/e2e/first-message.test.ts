import { GatewayClient } from '@threadlog/api/client';
import { Link } from '../support/link';
import { clientOf, newUser } from '../support/sse';
import { TOKEN, useStack } from '../support/stack';

const stack = useStack();
const conversationCount = async () => (await stack.log.info()).conversations;

test('one key makes one conversation with one message, for each user', async () => {
  const prompt = stack.world.script(['Hello.']);
  const start = (client) => client.start(prompt, { idempotencyKey: 'k' });
  const [first, again] = await Promise.all([start(clientOf(stack)), start(clientOf(stack))]);
  expect(again).toEqual(first);
  expect(await stack.settled(first.thread_id)).toMatchObject([{ user_input: prompt, response: 'Hello.' }]);

  const others = await start((await newUser(stack, 'ada')).client);
  const keyless = [await clientOf(stack).start(prompt), await clientOf(stack).start(prompt)];
  expect(new Set([first, others, ...keyless].map(({ thread_id }) => thread_id)).size).toBe(4);
});

test.each([
  [{ content: ' ' }, 400],
  [{ content: 'Hi', agent: 'nobody' }, 400],
  [{ content: 'x'.repeat(1024 * 1024 + 1) }, 413],
])('a first message that is refused leaves no conversation (%#)', async (body, status) => {
  const before = await conversationCount();
  expect((await stack.http('POST', '/api/conversations', body)).status).toBe(status);
  expect(await conversationCount()).toBe(before);
});

test('a client with timeoutMs gives up on a silent network, and its repeat arrives once', async () => {
  const link = await Link.to(stack.gateway.url);
  try {
    const prompt = stack.world.script(['Hello.']);
    const before = await conversationCount();
    link.partition();
    const client = new GatewayClient({ url: link.url, token: TOKEN, timeoutMs: 200 });
    await expect(client.start(prompt, { idempotencyKey: 'lost' })).rejects.toMatchObject({
      message: expect.stringMatching(/^No answer in time from the gateway/),
      status: undefined,
    });
    link.heal();
    const { thread_id } = await clientOf(stack).start(prompt, { idempotencyKey: 'lost' });
    expect(await stack.settled(thread_id)).toHaveLength(1);
    expect(await conversationCount()).toBe(before + 1);
  } finally {
    link.close();
  }
});
