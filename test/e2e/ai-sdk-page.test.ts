import { randomBytes, randomUUID } from 'node:crypto';
import { validateUIMessages } from 'ai';
import { positionOf } from '@threadlog/log';
import { dataUrl, png } from '../support/files';
import { useStack } from '../support/stack';
import { latch, until } from '../support/until';
import { chatOn, outline } from '../support/use-chat';
import { call } from '../support/world';

const stack = useStack({
  config: {
    tools: {
      pay: {},
      broken: {},
      refund: { approval: true },
      wire: { approvers: ['supervisor'] },
      ask: { wait: 'client' },
      sign: { wait: 'client', approval: true },
      job: { wait: 'callback' },
      bigJob: { wait: 'callback', approval: true },
    },
    agents: { default: { members: ['clerk'] }, clerk: {} },
  },
  env: { THREADLOG_RATE_LIMIT: '0' },
});
beforeAll(() => void (stack.world.handlers.broken = () => Promise.reject(new Error('Broke'))));

/** A page whose chat id is the id of a new conversation, so that `chat.id` names both. */
const newChat = async (options) => chatOn(stack.gateway, await stack.newThread(options), options);
const say = (chat, steps, { prompt, ...message } = {}) =>
  chat.sendMessage({ text: stack.world.script(steps, prompt), ...message });
const partsIn = (chat, state) => chat.lastMessage.parts.filter((part) => part.state === state);
const finished = (chat, text) =>
  until(() => chat.status === 'error' || (chat.status === 'ready' && outline(chat).at(-1) === text));
const approve = async (chat, decision = { approved: true }) => {
  const [{ approval }] = await until(
    () =>
      chat.status === 'ready' &&
      partsIn(chat, 'approval-requested')[0] &&
      partsIn(chat, 'approval-requested'),
  );
  await chat.addToolApprovalResponse({ id: approval.id, ...decision });
};
const answer = async (chat, result) => {
  const isQuestion = (part) => part.providerExecuted === false && part.state === 'input-available';
  const { toolCallId } = await until(
    () => chat.status === 'ready' && chat.lastMessage.parts.find(isQuestion),
  );
  await chat.addToolOutput({ toolCallId, ...result });
};
const lastSeen = () => stack.world.modelRequests.at(-1).messages.map(({ content }) => content);
const textsOf = (messages) => messages.flatMap(({ parts }) => parts.flatMap(({ text }) => text ?? []));

async function stored(chatId, options) {
  const { messages } = await stack.ok('GET', `/api/ai-sdk/chat/${chatId}/messages`, undefined, options);
  return messages.length > 0 ? validateUIMessages({ messages }) : [];
}
const reloaded = async ({ id }, options) =>
  chatOn(stack.gateway, id, { messages: await stored(id), ...options });
const expectStoredAsLive = async (chat) =>
  expect([chat.error, await stored(chat.id)]).toEqual([undefined, chat.messages]);

describe('a question for the page', () => {
  test('is answered by onToolCall, which runs once for each call and never for a tool of the server', async () => {
    const ran = [];
    const onToolCall = ({ toolCall: { toolCallId, toolName, input } }) => {
      ran.push(input.n);
      const result =
        input.n === 2 ? { state: 'output-error', errorText: 'No camera' } : { output: { n: input.n } };
      void chat.addToolOutput({ tool: toolName, toolCallId, ...result });
    };
    const chat = await newChat({ onToolCall });
    await say(chat, [
      [call('ask', { n: 1 }), call('pay'), call('ask', { n: 2 })],
      [call('ask', { n: 3 })],
      'Thanks.',
    ]);
    await finished(chat, 'Thanks.');

    expect([ran, chat.messages.length]).toEqual([[1, 2, 3], 2]);
    expect(lastSeen().slice(2)).toEqual(['{"n":1}', 'pay done', 'No camera', null, '{"n":3}']);
    await expectStoredAsLive(chat);
  });

  test('is there after a reload, and a resumed stream does not ask again what was answered', async () => {
    const chat = await newChat();
    await say(chat, [[call('ask', { n: 1 })], [call('ask', { n: 2 })], 'Thanks.']);
    await answer(chat, { output: 'First' });
    await until(() => chat.status === 'ready' && outline(chat).length === 4);
    await expectStoredAsLive(chat);

    const ran = [];
    const page = await reloaded(chat, { onToolCall: ({ toolCall }) => void ran.push(toolCall.input.n) });
    await page.resumeStream();
    expect([ran, page.messages]).toEqual([[2], chat.messages]);
    await answer(page, { output: 'Second' });
    await finished(page, 'Thanks.');
    await expectStoredAsLive(page);
  });

  test('may come from a member, or after an approval', async () => {
    const chat = await newChat();
    const task = stack.world.script([[call('ask')], [call('refund')], 'Filed.']);
    await say(chat, [[call('clerk', { task })], [call('sign')], 'Signed.']);
    await answer(chat, { output: 'Red' });
    await approve(chat);
    await until(() => outline(chat).includes('tool-sign approval-requested'));
    await approve(chat);
    await answer(chat, { output: 'Ada' });
    await finished(chat, 'Signed.');
    expect(outline(chat).filter((part) => part !== 'step-start')).toEqual([
      ...['clerk', 'ask', 'refund', 'sign'].map((name) => `tool-${name} output-available`),
      'Signed.',
    ]);
    await expectStoredAsLive(chat);
  });

  test('that was stopped meanwhile ends the exchange, and the page does not send for ever', async () => {
    const chat = await newChat();
    await say(chat, [[call('ask')], 'Never.']);
    await stack.ok('POST', '/api/chat/stop', { thread_id: chat.id });
    await answer(chat, { output: 'Too late' });
    await finished(chat, 'tool-ask output-error');
    await expectStoredAsLive(chat);
  });
});

test('a response stays open for a job, also beside an approval, which useChat would otherwise never send', async () => {
  const chat = await newChat();
  const sending = say(chat, [[call('job'), call('bigJob')], 'Built.']);
  await stack.waitingCalls(chat.id);
  await until(() => partsIn(chat, 'approval-requested').length > 0);
  await chat.addToolApprovalResponse({
    id: partsIn(chat, 'approval-requested')[0].approval.id,
    approved: true,
  });
  await stack.callBack(stack.world.runsIn(chat.id)[0], { output: 'One' });
  await until(() => stack.world.runsIn(chat.id).length === 2);
  await until(() => outline(chat).at(-1) === 'tool-bigJob input-available');
  expect((await stored(chat.id))[1].parts.at(-1).state).toBe('input-available');
  await stack.callBack(stack.world.runsIn(chat.id)[1], { output: 'Two' });
  await sending;
  expect(outline(chat).at(-1)).toBe('Built.');
  await expectStoredAsLive(chat);
});

describe('the stored messages', () => {
  test('are the live ones, with every outcome of a call, and the reason of a denial reaches the model', async () => {
    const chat = await newChat();
    const files = [{ type: 'file', mediaType: 'image/png', filename: 'cat.png', url: dataUrl(png()) }];
    await say(
      chat,
      [
        {
          text: 'Let me see.',
          calls: [call('pay', { a: 1 }), call('broken'), call('refund'), call('refund')],
        },
        'Half done.',
      ],
      { files },
    );
    await expectStoredAsLive(chat);
    await approve(chat);
    await approve(chat, { approved: false, reason: 'Use the other card.' });
    await finished(chat, 'Half done.');
    expect(lastSeen().at(-1)).toContain('Use the other card.');
    expect(lastSeen()[0][0].image_url.url).toBe(files[0].url);
    await say(chat, ['Bye.']);
    await expectStoredAsLive(chat);
  });

  test("are valid after an approver's denial or a stop at a gate", async () => {
    const ada = stack.as(await stack.user('ada'));
    const chat = await newChat({ token: ada.token });
    await say(chat, [[call('wire')], [call('refund')]]);
    await stack.resolve((await stack.openGates(chat.id))[0], 'denied');
    await until(async () => (await stack.events(chat.id, 'GatePaused')).length === 2);
    await stack.ok('POST', '/api/chat/stop', { thread_id: chat.id });
    await stack.settled(chat.id);
    expect(outline({ lastMessage: (await stored(chat.id, { token: ada.token }))[1] })).toEqual([
      'step-start',
      'tool-wire output-denied',
      'data-approver',
      'step-start',
      'tool-refund output-error',
    ]);
  });

  test("are none for a new chat or for another user's conversation, and come in pages", async () => {
    const { thread } = await stack.play(['0']);
    for (const reply of '1234') await stack.play([reply], { thread });
    const stranger = await stack.user('stranger');
    expect([await stored(randomUUID()), await stored(thread, stranger)]).toEqual([[], []]);
    await say(chatOn(stack.gateway, thread, stranger), ['Mine.']);

    const replies = [];
    for (let cursor = ''; cursor !== undefined;) {
      const page = await stack.ok(
        'GET',
        `/api/ai-sdk/chat/${thread}/messages?limit=1${cursor && `&cursor=${cursor}`}`,
      );
      replies.unshift(...textsOf(page.messages.filter(({ role }) => role === 'assistant')));
      cursor = page.next_cursor;
    }
    expect(replies.join('')).toBe('01234');
  });
});

describe('editing', () => {
  test('leaves the model with the last version alone, also back to the first, and after a reload', async () => {
    let chat = chatOn(stack.gateway, 'edits');
    await say(chat, ['Hello.'], { prompt: 'Hi' });
    await say(chat, ['Which?'], { prompt: 'order 500' });
    await say(chat, ['Later.']);
    for (const prompt of ['order 5', 'order 500', 'order 5']) {
      await say(chat, [`Found ${prompt}.`], { prompt, messageId: chat.messages[2].id });
      expect([...lastSeen(), `Found ${prompt}.`]).toEqual(textsOf(chat.messages));
      expect(lastSeen()).toEqual(['Hi', 'Hello.', prompt]);
      await expectStoredAsLive(chat);
      chat = await reloaded(chat);
    }
  });

  test('regenerating gives a new answer each time, also for an earlier message that came by another route', async () => {
    let answers = 0;
    const { thread, prompt } = await stack.play(() => `Answer ${++answers}.`);
    await stack.play(['Later.'], { thread });
    const chat = await reloaded({ id: thread });
    await chat.regenerate({ messageId: chat.messages[1].id });
    await chat.regenerate();
    expect([lastSeen(), textsOf(chat.messages)]).toEqual([[prompt], [prompt, 'Answer 3.']]);
    await expectStoredAsLive(chat);
  });

  test("reaches a turn that was stored without the page's id, by the turn before it", async () => {
    const thread = await stack.newThread();
    const messages = [];
    for (const id of ['m1', 'm2']) {
      const content = stack.world.script(['Said.']);
      const { message_id } = await stack.ok('POST', '/api/chat/send', { thread_id: thread, content });
      const parts = (text) => [{ type: 'text', text }];
      messages.push(
        { id, role: 'user', parts: parts(content) },
        { id: message_id, role: 'assistant', parts: parts('Said.') },
      );
    }
    await stack.settled(thread);
    const chat = chatOn(stack.gateway, thread, { messages });
    await say(chat, ['Edited.'], { messageId: 'm2' });
    expect(lastSeen()).toEqual(textsOf(chat.messages).slice(0, 3));
  });

  test('reaches turns that were imported from v1', async () => {
    const thread = await stack.newThread();
    const calls = JSON.stringify([{ name: 'search', result_preview: 'Found' }]);
    const rows = [
      ['user', 'Old 1'],
      ['tool_calls', calls],
      ['assistant', 'Reply 1'],
      ['user', 'Old 2'],
      ['assistant', 'Reply 2'],
    ];
    for (const [index, [role, content]] of rows.entries()) {
      const data = { id: randomUUID(), role, content, created_at: `2020-01-01T00:00:00.00000${index}Z` };
      const after = positionOf(await stack.log.head(thread));
      await stack.log.append({
        conversationId: thread,
        userId: 'admin',
        after,
        draft: { type: 'V1RowImported', data },
        source: 'import',
      });
    }
    const chat = await reloaded({ id: thread });
    expect(outline({ lastMessage: chat.messages[1] })).toContain('tool-search output-available');
    await say(chat, ['Edited.'], { prompt: 'New 2', messageId: chat.messages[2].id });
    expect(lastSeen()).toEqual(['Old 1', 'Reply 1', 'New 2']);
    await expectStoredAsLive(chat);
  });

  test('is not what a request that is merely repeated does', async () => {
    const chat = await newChat();
    await say(chat, [[call('pay')], 'Paid.']);
    for (const messageId of [undefined, chat.messages[0].id]) {
      const body = { id: chat.id, messages: chat.messages.slice(0, 1), trigger: 'submit-message', messageId };
      expect(await stack.ok('POST', '/api/ai-sdk/chat', body)).toContain('Paid.');
    }
    expect(stack.world.runsIn(chat.id)).toHaveLength(1);
  });

  test('keeps a file that a reloaded page has only by its path, in a chat that is larger than one request', async () => {
    const chat = await newChat();
    const photos = [1, 2, 3].map(() => dataUrl(png(randomBytes(4 * 1024 * 1024))));
    for (const url of photos)
      await say(chat, ['Seen.'], { files: [{ type: 'file', mediaType: 'image/png', url }] });
    const page = await reloaded(chat);
    expect(page.messages.flatMap(({ parts }) => parts.flatMap(({ url }) => url?.slice(0, 5) ?? []))).toEqual([
      '/api/',
      'data:',
      'data:',
    ]);
    await page.regenerate({ messageId: page.messages[1].id });
    expect([chat.error, page.error, lastSeen().length, lastSeen()[0][0].image_url.url === photos[0]]).toEqual(
      [undefined, undefined, 1, true],
    );
  });
});

test('a request that is large with values and not with files is refused before it is parsed', async () => {
  const answer = await stack.http('POST', '/api/ai-sdk/chat', `[${'[],'.repeat(5_000_000)}[]]`);
  expect(answer).toMatchObject({ status: 413, body: expect.stringContaining('a million values') });
});

describe('a message that is typed', () => {
  test('at an approval moves the conversation on, and a late approval runs nothing', async () => {
    const chat = await newChat();
    await say(chat, [[call('refund')], 'Never.']);
    const [{ approval }] = partsIn(chat, 'approval-requested');
    await say(chat, ['As you wish.']);
    expect([chat.status, outline(chat).at(-1)]).toEqual(['ready', 'As you wish.']);
    expect(lastSeen().at(-2)).toContain('stopped before this call ran');
    await stack.openGates(chat.id, 0);

    await chat.addToolApprovalResponse({ id: approval.id, approved: true });
    await chat.sendMessage();
    expect([chat.error, chat.messages[1].parts.at(-1).state, stack.world.runsIn(chat.id)]).toEqual([
      undefined,
      'output-error',
      [],
    ]);
  });

  test('before the turn has asked its question does the same', async () => {
    const chat = await newChat();
    const hold = latch();
    void say(chat, [{ text: 'One moment.', hold, calls: [call('ask')] }, 'Never.']);
    await until(() => chat.status === 'streaming');
    await chat.stop();
    const sending = say(chat, ['Next.']);
    await until(async () => (await stack.events(chat.id, 'MessageReceived')).length === 2);
    hold.open();
    await sending;
    expect(outline(chat).at(-1)).toBe('Next.');
  });

  test('after an approval that was given and not yet sent passes that on', async () => {
    const chat = await newChat();
    await say(chat, [[call('refund', { order: 1 }), call('refund', { order: 2 })], 'Never.']);
    await approve(chat);
    await say(chat, ['Next.']);
    expect(stack.world.runsIn(chat.id).map(({ args }) => args)).toEqual([{ order: 1 }]);
  });

  test('while an approver or a job is awaited waits its turn', async () => {
    const { token } = await stack.user('patient');
    const chat = await newChat({ token });
    await say(chat, [[call('wire'), call('job')], 'Wired.']);
    const sending = say(chat, ['Next.']);
    await until(async () => (await stack.events(chat.id, 'MessageReceived')).length === 2);
    await stack.resolve((await stack.openGates(chat.id))[0], 'approved');
    await stack.callBack(stack.world.runsIn(chat.id)[0], { output: 'Built' });
    await sending;
    expect((await stack.settled(chat.id)).map(({ response }) => response)).toEqual(['Wired.', 'Next.']);
  });
});
