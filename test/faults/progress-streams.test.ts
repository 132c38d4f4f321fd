import { validateUIMessages } from 'ai';
import { firstValueFrom } from 'rxjs';
import { GatewayClient } from '@threadlog/api/client';
import { observe } from '@threadlog/sdk';
import { linesOf, runOf, useLongWork, watch } from '../support/long-work-stack';
import { clientOf, collect, isDone, newUser, openStream } from '../support/sse';
import { TOKEN } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';

const { stack, newHold, stored, useChat, agentOn } = useLongWork();
const script = (steps) => stack.world.script(steps);
const partOf = (chat, type) => chat.lastMessage?.parts.find((part) => part.type === type);
const ofType = (items, type) => items.filter((item) => item.type === type);
const updatesOf = (thread, options) =>
  openStream(stack.gateway, `/api/conversations/${thread}/state/stream`, options);
const isProgress = ({ type }) => type === 'progress' || type === 'tool_progress';
const TWO_OF_THREE = { done: 2, of: 3 };

describe('progress', () => {
  test('is a preliminary result for useChat, which neither sends nor stores it', async () => {
    const [thread, hold] = [await stack.newThread(), newHold()];
    const chat = useChat(thread);
    const sent = chat.sendMessage({ text: script([[call('count', hold.args)], 'Done.']) });
    await until(() => partOf(chat, 'tool-count')?.preliminary);
    expect(partOf(chat, 'tool-count')).toMatchObject({ state: 'output-available', output: { done: 1 } });
    expect(linesOf(await stored(thread)).at(-1)).toBe('assistant: tool-count input-available');
    hold.open();
    await sent;

    expect(partOf(chat, 'tool-count')).toMatchObject({ output: 'Counted.', preliminary: undefined });
    expect([chat.error, await stored(thread)]).toEqual([undefined, chat.messages]);
  });

  test("is not taken for the page's answer, beside a call that the page does answer", async () => {
    const thread = await stack.newThread();
    const chat = useChat(thread);
    await chat.sendMessage({ text: script([[call('export'), call('pick', {}, 'p1')], 'Done.']) });
    expect([chat.status, partOf(chat, 'tool-export').preliminary]).toEqual(['ready', true]);
    await chat.addToolOutput({ tool: 'pick', toolCallId: 'p1', output: 'red' });
    await stack.eventOf(thread, 'ActionExecuted');
    await stack.callBack(
      stack.world.toolRuns.findLast(({ name }) => name === 'export'),
      { output: 'Exported.' },
    );
    await until(() => chat.status === 'ready' && partOf(chat, 'text'));
    expect(chat.lastMessage.parts.flatMap(({ output }) => output ?? [])).toEqual(['Exported.', 'red']);
  });

  test("of a member's call reaches useChat's onData", async () => {
    const [hold, data] = [newHold(), []];
    const chat = useChat('member', { onData: (part) => data.push(part) });
    const task = script([[call('count', hold.args)], 'Mine.']);
    const sent = chat.sendMessage({ text: script([[call('clerk', { task })], 'Done.']) });
    await until(() => data[0]);
    hold.open();
    await sent;
    // Whether the tool's last value is sent as progress too depends on how long it was held.
    const values = data.length > 1 ? [{ done: 1 }, 'Counted.'] : [{ done: 1 }];
    expect(data).toMatchObject(
      values.map((value) => ({ type: 'data-progress', data: { toolName: 'count', value } })),
    );
    expect(linesOf(chat.messages)[1]).toBe('assistant: tool-clerk output-available | Done.');
  });

  test('is an activity for AG-UI, and the thread goes on with it', async () => {
    const [agent, hold] = [agentOn('counting'), newHold()];
    const running = runOf(agent, script([[call('count', hold.args, 'c1')], 'Done.']));
    const activity = await until(() => agent.messages.find(({ role }) => role === 'activity'));
    expect(activity).toMatchObject({
      activityType: 'progress',
      content: { toolCallId: 'c1', value: { done: 1 } },
    });
    hold.open();
    await running;
    await runOf(agent, script(['Again.']));
    expect(agent.messages.at(-1).content).toBe('Again.');
  });

  test("stands between its call's start and end in the other streams, and reaches nobody else", async () => {
    const [{ client }, other, hold] = [await newUser(stack, 'ada'), await newUser(stack, 'bob'), newHold()];
    const { id: thread } = await client.newThread();
    const leave = new AbortController();
    const ofOther = await openStream(stack.gateway, '/api/chat/events', other);
    const v1 = await openStream(stack.gateway, '/api/chat/events', { token: client.options.token });
    const updates = watch(client.updates(thread, { after: 1, signal: leave.signal }));
    const steps = watch(client.sendAndStream(thread, script([[call('count', hold.args)], 'Done.'])));
    const { turnid } = await stack.eventOf(thread, 'MessageReceived');
    const flat = [];
    const onProgress = (progress) => flat.push({ type: 'progress', ...progress });
    const following = watch(client.flat(thread, turnid, { onProgress }), flat);
    await until(() => [updates.items, steps.items, flat].every((items) => items.some(isProgress)));
    await v1.upTo(isProgress);
    hold.open();
    await Promise.all([steps.ended, following.ended, v1.upTo(isDone)]);
    leave.abort();

    const toolTypes = (items) => [
      ...new Set(items.map(({ type }) => type).filter((type) => /tool|progress/.test(type))),
    ];
    expect(toolTypes(flat)).toEqual(['tool_start', 'progress', 'tool_end']);
    expect(toolTypes(v1.frames.map(({ data }) => data))).toEqual([
      'tool_started',
      'tool_progress',
      'tool_completed',
      'tool_result',
    ]);
    expect(steps.items.find(isProgress).data).toMatchObject({ name: 'count', value: { done: 1 } });
    expect(updates.items.find(isProgress)).toMatchObject({ turn_id: turnid, value: { done: 1 } });
    expect(v1.frames.find(({ data }) => isProgress(data)).id).toBeUndefined();
    expect(ofOther.frames).toEqual([]);
    [v1, ofOther].forEach((stream) => stream.close());
  });

  test('of a sleeping call reaches those who join late, and none of a call that has ended or is hidden', async () => {
    const ada = stack.actingFor('late-ada');
    const calls = [call('export'), call('onboard', { sleep: '2d' })];
    const [{ thread }, hidden] = [
      await ada.send([calls]),
      await ada.send([[call('onboard', { sleep: '2d' })]]),
    ];
    await Promise.all([thread, hidden.thread].map((id) => stack.eventOf(id, 'ActionSleeping')));
    await stack.eventOf(thread, 'ActionWaiting');
    await stack.callBack(
      stack.world.toolRuns.findLast(({ name }) => name === 'export'),
      { output: 'Exported.' },
    );
    // So that a stream which begins at the last event does not see that call end.
    await ada.ok('PATCH', `/api/conversations/${thread}`, { title: 'Later' });
    await ada.ok('DELETE', `/api/conversations/${hidden.thread}`);

    const client = new GatewayClient({ url: stack.gateway.url, token: TOKEN, actAs: { user: 'late-ada' } });
    const leave = new AbortController();
    const [updates, v1] = [await updatesOf(thread), watch(client.chatEvents({ signal: leave.signal }))];
    const chat = useChat(thread, {
      headers: { authorization: `Bearer ${TOKEN}`, ...ada.headers },
      messages: await stored(thread, ada),
    });
    const resumed = chat.resumeStream();
    await until(() => partOf(chat, 'tool-onboard').preliminary && v1.items.some(isProgress));
    await updates.upTo(isProgress);
    expect(partOf(chat, 'tool-export').output).toBe('Exported.');
    await ada.ok('POST', '/api/chat/stop', { thread_id: thread });
    await Promise.all([resumed, until(() => v1.items.some(isDone))]);
    leave.abort();
    updates.close();

    const values = (items) => items.filter(isProgress).map(({ value }) => value);
    expect([values(updates.frames.map(({ data }) => data)), values(v1.items)]).toEqual([
      [TWO_OF_THREE],
      [TWO_OF_THREE],
    ]);
    expect(linesOf(chat.messages)[1]).toBe(
      'assistant: tool-export output-available | tool-onboard output-error | file',
    );
  });
});

describe('a durable tool', () => {
  const onboarding = (sleep) => script([[call('onboard', { sleep })], 'Welcome.']);

  test('gives useChat its download once, also across an approval and after a reload', async () => {
    const thread = await stack.newThread();
    const chat = useChat(thread);
    await chat.sendMessage({ text: script([[call('refund'), call('onboard', { sleep: 300 })], 'Welcome.']) });
    // useChat would not send the approval while the other call sleeps, so the response has waited for that.
    expect(partOf(chat, 'tool-onboard').output).toBe('Onboarded.');
    await chat.addToolApprovalResponse({ id: partOf(chat, 'tool-refund').approval.id, approved: true });
    await until(() => chat.status === 'ready' && partOf(chat, 'text'));

    const expected =
      'assistant: tool-refund output-available | tool-onboard output-available | file | Welcome.';
    const messages = await validateUIMessages({ messages: await stored(thread) });
    expect([linesOf(chat.messages)[1], linesOf(messages)[1]]).toEqual([expected, expected]);
    const file = partOf(chat, 'file');
    expect(ofType(messages[1].parts, 'file')).toEqual([{ ...file, filename: 'invoice.csv' }]);
    expect([file.mediaType, await stack.ok('GET', file.url)]).toEqual(['text/csv', 'a,b']);
  });

  test('that was approved and sleeps no longer asks, and a new message does not stop it', async () => {
    const [thread, data] = [await stack.newThread(), []];
    const chat = useChat(thread, { onData: (part) => data.push(part) });
    await chat.sendMessage({ text: script([[call('enrol', { sleep: '2d' })]]) });
    await chat.addToolApprovalResponse({ id: partOf(chat, 'tool-enrol').approval.id, approved: true });
    await until(() => data[0] && partOf(chat, 'tool-enrol').preliminary);
    expect(data).toMatchObject([
      { type: 'data-sleeping', data: { toolName: 'enrol', until: expect.any(String) } },
    ]);
    expect(linesOf(await stored(thread))[1]).toBe('assistant: tool-enrol input-available | file');
    await chat.stop();
    const next = chat.sendMessage({ text: script(['Next.']) });
    await until(async () => (await stored(thread)).length === 3);
    expect(await clientOf(stack).stop(thread)).toEqual({ stopped: true });
    await next;
    expect(linesOf(chat.messages).at(-1)).toBe('assistant: Next.');
  });

  test('interrupts an AG-UI run for a gate beside its sleep, and its download is one activity', async () => {
    const [thread, events] = [await stack.newThread(), []];
    const agent = agentOn(thread);
    await runOf(agent, script([[call('refund'), call('onboard', { sleep: '2d' })]]));
    const resume = agent.pendingInterrupts.map(({ id }) => ({
      interruptId: id,
      status: 'resolved',
      payload: { approved: true },
    }));
    const resumed = runOf(agent, undefined, { resume }, events);
    await until(
      () =>
        events.some(({ type }) => type === 'TOOL_CALL_RESULT') &&
        agent.messages.some(({ content }) => content?.value),
    );
    await clientOf(stack).stop(thread);
    await resumed;
    expect(agent.messages.filter(({ activityType }) => activityType === 'file')).toMatchObject([
      { content: { toolName: 'onboard', file: { filename: 'invoice.csv', bytes: 3 } } },
    ]);
  });

  test("shows its steps, sleep and files in a run, and an end user no step's value or error", async () => {
    const content = onboarding('2d');
    const ofAdmin = await clientOf(stack).run(content);
    const ofCustomer = await stack.actingFor('customer').ok('POST', '/api/run', { content });
    const shown = (error) => ({
      state: 'paused',
      calls: [
        {
          status: 'paused',
          sleeps_until: expect.any(String),
          files: [{ filename: 'invoice.csv' }],
          steps: [
            { name: 'reserve', status: 'succeeded' },
            { name: 'notify', status: 'failed', error },
            { name: 'sleep#1', status: 'sleeping' },
          ],
        },
      ],
    });
    expect([ofAdmin, ofCustomer]).toMatchObject([shown('db-7 is down'), shown('The call failed.')]);
    expect(JSON.stringify([ofAdmin, ofCustomer])).not.toContain('card-4242');
  });

  test('shows its sleep and its download in the agent-step stream, in v1, to a subscriber and in `send`', async () => {
    const { client, token } = await newUser(stack, 'cleo');
    const { id: thread } = await client.newThread();
    const v1 = await openStream(stack.gateway, '/api/chat/events', { token });
    const steps = await collect(client.sendAndStream(thread, onboarding(20)));
    const ofTools = (await v1.upTo(isDone)).filter(({ id, event }) => id && event.startsWith('tool_'));
    v1.close();
    expect(ofTools.map(({ event }) => event)).toEqual([
      'tool_started',
      'tool_file',
      'tool_sleeping',
      'tool_completed',
      'tool_result',
    ]);
    expect([...ofType(steps, 'tool_file'), ...ofType(steps, 'tool_sleeping')]).toMatchObject([
      { data: { file: ofTools[1].data.file } },
      { data: { sleeps_until: ofTools[2].data.sleeps_until } },
    ]);
    const { natsUrl, namespace } = stack.storage.settings;
    const attached = await firstValueFrom(
      observe({ name: 'files', types: ['FileAttached'], natsUrl, namespace }),
    );
    expect(attached.data.file.filename).toBe('invoice.csv');

    const { stdout } = await stack.cli(['send', '--new', onboarding(20)]);
    expect(stdout.split('\n').filter((line) => !line.includes('"done"'))).toEqual([
      '  → onboard {"sleep":20}',
      '    ✓ onboard › reserve',
      '    ✗ onboard › notify: db-7 is down',
      expect.stringMatching(/^ {2}↓ invoice.csv: \/api\/conversations\/.*\/files\//),
      expect.stringMatching(/^ {2}… onboard sleeps until \d/),
      '  ✓ onboard: Onboarded.',
      'Welcome.',
      '',
    ]);
  });
});

describe('turns that no user or no model wrote', () => {
  test("a job's is marked, and has no message of the user's", async () => {
    const thread = await stack.newThread();
    const v1 = await openStream(stack.gateway, '/api/chat/events');
    const { prompt } = await stack.play([[call('render', {}, 'r1')], 'Started.'], { thread });
    const mark =
      '[The background job of "render" (call r1) has failed. What follows is from the job, and not from the user.]';
    stack.world.script(['It failed.'], `${mark}\nfarm-3 is down`);
    await stack.callBack(stack.world.runsIn(thread)[0], { error: 'farm-3 is down' });
    const frames = await v1.upTo(({ content, type }) => type === 'response' && content === 'It failed.');
    v1.close();

    const messages = await validateUIMessages({ messages: await stored(thread) });
    expect(linesOf(messages)).toEqual([
      `user: ${prompt}`,
      'assistant: tool-render output-available | Started.',
      'assistant: data-job | It failed.',
    ]);
    expect(messages[2].parts[0].data).toEqual({ toolCallId: 'r1', toolName: 'render', outcome: 'failed' });
    expect(frames.find(({ event }) => event === 'job_reported').data).toMatchObject({
      call_id: 'r1',
      outcome: 'failed',
      turn_id: messages[2].id,
    });
  });

  test("after a handoff, the new agent's text is the turn's own", async () => {
    const steps = () => script([[call('transfer_to_billing')], 'Billing here.']);
    const [chat, agent] = [useChat('handed'), agentOn('handed too')];
    await Promise.all([chat.sendMessage({ text: steps() }), runOf(agent, steps())]);
    const frames = await collect(clientOf(stack).sendAndStream(await stack.newThread(), steps()));
    const streamed = ofType(frames, 'content')
      .map(({ data }) => data.content)
      .join('');
    expect([partOf(chat, 'text').text, agent.messages.at(-1).content, streamed]).toEqual(
      Array(3).fill('Billing here.'),
    );
  });

  test('a page is told that a person will answer, and gets the reply', async () => {
    const [thread, client] = [await stack.newThread(), clientOf(stack)];
    const chat = useChat(thread);
    const v1 = await openStream(stack.gateway, '/api/chat/events');
    const text = script([[call('transfer_to_human')]]);
    await chat.sendMessage({ text });
    await chat.sendMessage({ text: 'Hello?' });
    const updates = await updatesOf(thread);
    await client.reply(thread, 'Grace here.');
    const frames = await v1.upTo(({ type }) => type === 'response');
    const { version } = (await stack.events(thread, 'ThreadCompleted')).at(-1);
    await updates.upTo((update) => update.version === version);

    const asked = [
      `user: ${text}`,
      'assistant: tool-transfer_to_human output-available | data-assigned',
      'user: Hello?',
      'assistant: data-assigned',
    ];
    const messages = await stored(thread);
    expect([chat.status, linesOf(chat.messages), linesOf(messages)]).toEqual([
      'ready',
      asked,
      [...asked, 'assistant: Grace here.'],
    ]);
    expect(messages.at(-1).metadata).toEqual({ replied_by: 'admin' });
    const said = (all) => all.map(({ data }) => data.to ?? data.message ?? data.replied_by).filter(Boolean);
    expect(said(frames).slice(0, 7)).toEqual([
      'Processing...',
      'human',
      'Awaiting a person',
      'Done',
      'Awaiting a person',
      'Done',
      'admin',
    ]);
    const resumed = await openStream(stack.gateway, '/api/chat/events', {
      lastId: frames.find(({ event }) => event === 'assigned').id.replace(/:\d+$/, ':99'),
    });
    expect(said(await resumed.upTo(isDone)).slice(0, 2)).toEqual(['Awaiting a person', 'Done']);
    [v1, updates, resumed].forEach((stream) => stream.close());

    expect((await runOf(agentOn(thread), 'Anyone?')).slice(1)).toMatchObject([
      { type: 'CUSTOM', name: 'assigned', value: { to: 'human' } },
      { type: 'RUN_FINISHED', outcome: { type: 'success' } },
    ]);
    expect((await collect(client.sendAndStream(thread, 'Anyone?'))).at(-1).data.metadata.assigned_to).toBe(
      'human',
    );
    expect((await stack.cli(['send', '--conversation', thread, 'Anyone?'])).stdout).toBe(
      '[A person will answer.]\n',
    );
  });
});
