import { randomUUID } from 'node:crypto';
import { useStack } from '../support/stack';
import { latch, until } from '../support/until';
import { chatOn, outline } from '../support/use-chat';
import { call } from '../support/world';

const stack = useStack({ config: { tools: { refund: {} } }, services: ['engine', 'gateway'] });

/** As a page that lost its stream after the refund, and asks again. Gives what it then shows, and what ran. */
async function askAgain(chat) {
  const hold = latch();
  const text = stack.world.script([[call('refund')], { hold, more: 'Refunded.' }]);
  const sending = chat.sendMessage({ text });
  await until(() => outline(chat).includes('tool-refund output-available'));
  await chat.stop();
  await sending;

  const regenerating = chat.regenerate();
  await until(() => chat.status === 'streaming' || chat.error);
  hold.open();
  await regenerating;
  return [chat.error, outline(chat).at(-1), stack.world.runsIn(chat.id).length];
}

describe('before a projector has made the tables', () => {
  test('a message that is sent again follows its turn', async () => {
    expect(await askAgain(chatOn(stack.gateway, await stack.newThread()))).toEqual([
      undefined,
      'Refunded.',
      1,
    ]);
  });

  test('a lookup by id waits for the projector, and then says that history is behind', async () => {
    await stack.newThread();
    expect(await stack.resolve({ request_id: randomUUID() }, 'approved')).toMatchObject({
      status: 503,
      body: expect.stringContaining('history is behind the log'),
    });
  });
});

test('a message that is sent again follows its turn alone, where the tables have only earlier ones', async () => {
  const projector = await stack.run('projector');
  const chat = chatOn(stack.gateway, await stack.newThread());
  await chat.sendMessage({ text: stack.world.script(['First.']) });
  await stack.settled(chat.id);
  await projector.stop();
  await chat.sendMessage({ text: stack.world.script(['Second.']) });

  expect(await askAgain(chat)).toEqual([undefined, 'Refunded.', 1]);
  expect(outline(chat).join()).not.toMatch(/First|Second/);
});
