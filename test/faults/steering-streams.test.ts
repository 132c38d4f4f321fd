import { linesOf, runOf, useLongWork, watch } from '../support/long-work-stack';
import { clientOf, collect, isDone, openStream } from '../support/sse';
import { latch, until } from '../support/until';
import { call } from '../support/world';

const { stack, newHold, stored, useChat, agentOn } = useLongWork();
const script = (steps) => stack.world.script(steps);
const STEER = { body: { mode: 'steer' } };
const FORWARDED = { forwardedProps: { mode: 'steer' } };

const received = (thread, count) =>
  until(async () => (await stack.events(thread, 'MessageReceived'))[count - 1]);
const textIn = (items, type, textOf) =>
  items
    .filter((item) => item.type === type)
    .map(textOf)
    .join('');
const saidBy = ({ messages }) =>
  messages
    .filter(({ role }) => role !== 'activity')
    .map(({ role, content, toolCalls }) => `${role}: ${content || toolCalls[0].function.name}`);

/** A turn whose model has begun its step, and ends it once `open` is called. */
async function heldStep(step) {
  const hold = latch();
  const host = await stack.send([{ text: 'Before.', hold, ...step }]);
  await until(() => stack.world.requestsFor(host.prompt)[0]);
  return { ...host, open: hold.open };
}

describe('useChat', () => {
  test('gets only what follows its steer, and a reload shows the steer in its place', async () => {
    const [thread, hold, mayEnd] = [await stack.newThread(), newHold(), latch()];
    const [first, steer] = [
      script([{ text: 'Before.', calls: [call('count', hold.args)] }]),
      script([{ text: 'After', hold: mayEnd, more: ' it.' }]),
    ];
    const chat = useChat(thread);
    void chat.sendMessage({ text: first });
    await until(() => chat.lastMessage.parts.at(-1)?.preliminary);
    await chat.stop();
    const steered = chat.sendMessage(
      { text: steer, metadata: { typed: true } },
      { body: { mode: 'steer', locale: 'de' } },
    );
    expect((await received(thread, 2)).data.page).toEqual({ mode: 'steer', locale: 'de' });
    hold.open();
    await stack.eventOf(thread, 'MessageJoined');
    const reloaded = useChat(thread, { messages: await stored(thread) });
    const resumed = reloaded.resumeStream();
    await until(() => linesOf(reloaded.messages)[3] === 'assistant: After');
    mayEnd.open();
    await Promise.all([steered, resumed]);

    const expected = [
      `user: ${first}`,
      'assistant: Before. | tool-count output-available',
      `user: ${steer}`,
      'assistant: After it.',
    ];
    expect([chat.error, linesOf(chat.messages), linesOf(reloaded.messages)]).toEqual([
      undefined,
      expected,
      expected,
    ]);
    const messages = await stored(thread);
    expect([messages, messages.slice(2)]).toEqual([reloaded.messages, chat.messages.slice(2)]);

    const repeating = useChat(thread, { messages: messages.slice(0, 3) });
    await repeating.sendMessage(undefined, STEER);
    expect(repeating.messages).toEqual(messages);
  });

  test('is asked what the host asks before the steer can join', async () => {
    const { thread, open } = await heldStep({ calls: [call('refund'), call('onboard', { sleep: 300 })] });
    const chat = useChat(thread);
    const steered = chat.sendMessage({ text: script(['After.']) }, STEER);
    await received(thread, 2);
    open();
    await steered;
    expect(linesOf(chat.messages)[1]).toBe('assistant: tool-refund approval-requested');
    await chat.addToolApprovalResponse({ id: chat.lastMessage.parts[1].approval.id, approved: true });
    await until(() => chat.error ?? (chat.status === 'ready' && chat.lastMessage.parts.at(-1).text));
    expect([chat.error, linesOf(chat.messages)[1]]).toEqual([
      undefined,
      expect.stringMatching(/^assistant: tool-refund output-available .*After\.$/),
    ]);
  });
});

describe('AG-UI', () => {
  test('gets the result of a call that it has, then what follows its steer, and nothing twice', async () => {
    const [thread, hold] = [await stack.newThread(), newHold()];
    const [first, steer] = [
      script([{ text: 'Before.', calls: [call('count', hold.args)] }]),
      script(['After.']),
    ];
    const lost = agentOn(thread);
    const running = runOf(lost, first);
    await until(() => lost.messages.length === 3);
    const agent = agentOn(thread, structuredClone(lost.messages));
    const steered = runOf(agent, steer, FORWARDED);
    await received(thread, 2);
    hold.open();
    await Promise.all([running, steered]);
    await runOf(agent);

    const before = [`user: ${first}`, 'assistant: Before.', 'tool: Counted.'];
    expect([saidBy(agent), saidBy(lost)]).toEqual([
      [...before, `user: ${steer}`, 'assistant: After.'],
      [...before, 'assistant: After.'],
    ]);
  });

  test("is interrupted by the host's gate before the steer can join", async () => {
    const { thread, open } = await heldStep({ calls: [call('refund')] });
    const agent = agentOn(thread);
    const steered = runOf(agent, script(['After.']), FORWARDED);
    await received(thread, 2);
    open();
    await steered;
    const [{ id: interruptId }] = agent.pendingInterrupts;
    await runOf(agent, undefined, {
      resume: [{ interruptId, status: 'resolved', payload: { approved: true } }],
    });
    expect(saidBy(agent).slice(1)).toEqual(['assistant: refund', 'tool: refund done', 'assistant: After.']);
  });
});

test("a page's own mode is a field like any other", async () => {
  const thread = await stack.newThread();
  await useChat(thread).sendMessage({ text: script(['Fine.']) }, { body: { mode: 'dark' } });
  await runOf(agentOn(thread), script(['Fine.']), { forwardedProps: { mode: 7 } });

  const messages = await stack.events(thread, 'MessageReceived');
  expect(messages.map(({ data }) => data.page)).toEqual([{ mode: 'dark' }, { mode: 7 }]);
});

test("every follower of a steer ends with the host, live or repeated, and the host's keep two answers apart", async () => {
  const client = clientOf(stack);
  const v1 = await openStream(stack.gateway, '/api/chat/events');
  const { thread, turnId, open } = await heldStep();
  const [content, options] = [
    script(['After.']),
    { threadId: thread, mode: 'steer', idempotencyKey: 'steer' },
  ];
  const { message_id: steerId } = await client.send(content, options);
  expect(await client.run(content, { ...options, waitMs: 0 })).toMatchObject({
    state: 'queued',
    turn_id: steerId,
  });
  const follow = () =>
    Promise.all([
      client.run(content, options).then(({ state, turn_id, response }) => [state, turn_id, response]),
      collect(client.sendAndStream(thread, content, { mode: 'steer', idempotencyKey: 'steer' })).then(
        (frames) => [
          textIn(frames, 'content', ({ data }) => data.content),
          frames.at(-1).data.metadata.turn_id,
        ],
      ),
      ...[steerId, turnId].map(async (id) =>
        textIn(await collect(client.flat(thread, id)), 'chunk', ({ chunk }) => chunk),
      ),
    ]);
  const live = follow();
  await v1.upTo(({ content }) => content === 'Before.');
  open();

  const expected = [['completed', turnId, 'After.'], ['After.', turnId], 'After.', 'Before.\n\nAfter.'];
  expect([await live, await follow()]).toEqual([expected, expected]);
  const frames = (await v1.upTo(isDone)).map(({ data }) => data);
  v1.close();
  expect(textIn(frames, 'stream_chunk', (frame) => frame.content)).toBe('Before.\n\nAfter.');
  expect(linesOf(await stored(thread)).slice(1)).toEqual([
    'assistant: Before.',
    `user: ${content}`,
    'assistant: After.',
  ]);

  const events = await collect(client.events(thread, { turnId: steerId }));
  expect(events.map(({ type }) => type)).toEqual([
    'MessageReceived',
    'MessageJoined',
    'StepCompleted',
    'ThreadCompleted',
  ]);
  const after = (index) => collect(client.events(thread, { turnId: steerId, after: events[index].version }));
  expect([await after(1), await after(3)]).toEqual([events.slice(2), []]);
});

test('the page that follows the host has an answer before a steer and the one after it as two texts', async () => {
  const [thread, hold] = [await stack.newThread(), latch()];
  const chat = useChat(thread);
  const sent = chat.sendMessage({ text: script([{ text: 'Before.', hold }]) });
  await until(() => linesOf(chat.messages)[1] === 'assistant: Before.');
  await stack.send(['After.'], { thread, mode: 'steer' });
  hold.open();
  await sent;
  expect(linesOf(chat.messages)[1]).toBe('assistant: Before. | After.');
});

test('a steer whose host ends first is followed in its own turn, and one that is withdrawn ends', async () => {
  const client = clientOf(stack);
  const { thread, turnId } = await heldStep();
  const withdrawn = watch(client.sendAndStream(thread, 'Never mind.', { mode: 'steer' }));
  await client.stop(thread, { turnId: (await received(thread, 2)).turnid });
  expect((await withdrawn.ended).slice(1)).toEqual([
    { type: 'error', data: { error: 'The message was withdrawn.' } },
  ]);

  const [chat, agent] = [useChat(thread), agentOn(thread)];
  const followers = Promise.all([
    client.run(script(['Ran.']), { threadId: thread, mode: 'steer' }),
    chat.sendMessage({ text: script(['Chatted.']) }, STEER),
    runOf(agent, script(['Agreed.']), FORWARDED),
  ]);
  await received(thread, 5);
  await client.stop(thread, { turnId });
  const [ran] = await followers;
  expect([ran.response, linesOf(chat.messages)[1], saidBy(agent).slice(1)]).toEqual([
    'Ran.',
    'assistant: Chatted.',
    ['assistant: Agreed.'],
  ]);
});

test('a run that steers comes back with the gate that holds its steer up', async () => {
  const { thread, open } = await heldStep({ calls: [call('refund')] });
  const content = script(['After.']);
  const run = () => clientOf(stack).run(content, { threadId: thread, mode: 'steer', idempotencyKey: 'k' });
  const running = run();
  await received(thread, 2);
  open();
  const { state, gates } = await running;
  expect(state).toBe('paused');
  await stack.resolve(gates[0], 'approved');
  expect(await run()).toMatchObject({
    response: 'After.',
    calls: [{ name: 'refund', output: 'refund done' }],
  });
});

test.each([
  [[], (steer) => `[Steered: ${steer}]\nAfter.\n`],
  [['--json'], () => expect.stringContaining('"response":"After."')],
])('`send --steer` %j follows the turn that it joins', async (flags, expected) => {
  const { thread, open } = await heldStep();
  const steer = script(['After.']);
  const sending = stack.cli(['send', '--steer', '--conversation', thread, ...flags, steer]);
  await received(thread, 2);
  open();
  expect(await sending).toEqual({ code: 0, stdout: expected(steer), stderr: '' });
});
