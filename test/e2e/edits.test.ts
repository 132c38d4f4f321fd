import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { json } from '../support/operations';
import { clientOf, collect, openStream } from '../support/sse';
import { useStack } from '../support/stack';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';

const stack = useStack({
  config: {
    tools: {
      pay: {},
      slow: {},
      refund: { approval: true },
      wire: { approvers: ['supervisor'] },
      ask: { wait: 'client' },
    },
    agents: { default: { members: ['clerk'] }, clerk: {}, terse: { compact: true, maxContextMessages: 6 } },
  },
  env: { THREADLOG_RATE_LIMIT: '0' },
});
beforeAll(() => void (stack.world.handlers.slow = never));

const shownTo = ({ prompt }) => stack.world.requestsFor(prompt)[0].messages.map(({ content }) => content);
const marks = (turns) => turns.map(({ state, superseded }) => `${state}${superseded ? ', superseded' : ''}`);
const stop = (thread_id, turn_id) => stack.http('POST', '/api/chat/stop', { thread_id, turn_id });

describe('an edit', () => {
  test('supersedes that turn and all later ones, and rewrites nothing', async () => {
    const { thread, prompt: first } = await stack.play(['One.']);
    const second = await stack.play(['Two.'], { thread });
    await stack.play(['Three.'], { thread });
    const rows = await stack.rows(thread);
    const edit = await stack.play(['Again.'], { thread, replaces: second.turnId });

    expect(shownTo(edit)).toEqual([first, 'One.', edit.prompt]);
    const expected = ['Completed', 'Completed, superseded', 'Completed, superseded', 'Completed'];
    expect(marks(await stack.settled(thread))).toEqual(expected);
    const { turns } = await clientOf(stack).state(thread);
    expect(turns.map(({ superseded }) => superseded)).toEqual([undefined, true, true, undefined]);
    expect((await stack.rows(thread)).slice(0, -2)).toEqual(rows);
    const exported = JSON.parse((await stack.cli(['export', thread])).stdout);
    expect(exported.messages.map(({ content }) => content)).toEqual([first, 'One.', edit.prompt, 'Again.']);
  });

  test('tells the model, from then on, which tools ran, and not which were only asked for', async () => {
    const task = stack.world.script([[call('pay', { order: 2 })], 'Paid.']);
    const paid = await stack.send([
      [call('pay', { order: 500 }), call('clerk', { task }), call('refund')],
      'Paid twice.',
    ]);
    const { thread } = paid;
    await stack.resolve((await stack.openGates(thread))[0], 'denied');
    await stack.settled(thread);
    const edit = await stack.play(['Fine.'], { thread, replaces: paid.turnId });
    const again = await stack.play(['Fine.'], { thread, replaces: edit.turn.user_message_id });

    for (const sent of [edit, again]) {
      const [note, ...rest] = shownTo(sent);
      expect(rest).toEqual([sent.prompt]);
      expect(note.split('\n').slice(1, -1)).toEqual([
        '- pay {"order":500}: succeeded',
        '- pay {"order":2}: succeeded',
      ]);
    }
  });

  test.each([
    ['runs a tool', [call('slow')], 'ActionStarted', 'may or may not'],
    ['is at a gate', [call('refund')], 'GatePaused', undefined],
    ['asks the user', [call('ask')], 'ActionWaiting', 'ask {}'],
  ])('stops a turn that %s, and withdraws the messages behind it', async (_name, calls, reached, told) => {
    const open = await stack.send([calls, 'Never.']);
    const { thread } = open;
    await stack.eventOf(thread, reached);
    const queued = await stack.send(['Never.'], { thread });
    const edit = await stack.play(['Edited.'], { thread, replaces: open.turnId });

    expect(marks(await stack.settled(thread))).toEqual([
      'Interrupted, superseded',
      'Interrupted, superseded',
      'Completed',
    ]);
    expect(shownTo(edit)).toEqual([...(told ? [expect.stringContaining(told)] : []), edit.prompt]);
    expect(stack.world.requestsFor(queued.prompt)).toEqual([]);
    expect(await stack.events(thread, 'ThreadStopRequested')).toHaveLength(1);
    await stack.openGates(thread, 0);
  });

  test('of a queued message leaves the turn before it alone', async () => {
    const { thread } = await stack.send([[call('refund')], 'Refunded.']);
    const [gate] = await stack.openGates(thread);
    const queued = await stack.send(['Never.'], { thread });
    await stack.send(['Edited.'], { thread, replaces: queued.turnId });
    await stack.eventOf(thread, 'MessageWithdrawn');
    await stack.resolve(gate, 'approved');
    expect(marks(await stack.settled(thread))).toEqual(['Completed', 'Interrupted, superseded', 'Completed']);
  });

  test('drops a summary that holds what was taken back', async () => {
    const thread = await stack.newThread();
    const turns = [];
    for (let turn = 0; turn < 5; turn++) turns.push(await stack.play(['Noted.'], { thread, agent: 'terse' }));
    expect(shownTo(turns[4])[0]).toContain('A summary.');
    const edit = await stack.play(['Noted.'], { thread, agent: 'terse', replaces: turns[1].turnId });
    expect(shownTo(edit)).toEqual([turns[0].prompt, 'Noted.', edit.prompt]);
  });

  test('is all that an approver is shown of the request', async () => {
    const ada = stack.actingFor('ada', { tenant: 'acme' });
    const { thread, prompt } = await ada.play(['Hello.']);
    const first = await ada.play(['How?'], { thread });
    const edit = await ada.send([[call('wire')]], { thread, replaces: first.turnId });
    const [{ messages }] = await stack
      .actingFor('sam', { tenant: 'acme', roles: 'supervisor' })
      .openGates(thread);
    expect(messages.map(({ content }) => content)).toEqual([prompt, 'Hello.', edit.prompt]);
  });

  test('must name a message of its conversation, and is one message when it is repeated', async () => {
    const [own, other] = [await stack.play(['One.']), await stack.play(['Other.'])];
    const content = stack.world.script(['Again.']);
    const send = (replaces) =>
      stack.http(
        'POST',
        '/api/chat/send',
        { thread_id: own.thread, content, replaces },
        { headers: { 'idempotency-key': 'k' } },
      );
    const statuses = [];
    for (const replaces of [other.turnId, randomUUID(), 'first', own.turnId, own.turnId, undefined])
      statuses.push((await send(replaces)).status);
    expect(statuses).toEqual([404, 404, 400, 202, 202, 409]);
    expect(await stack.settled(own.thread)).toHaveLength(2);
  });

  test('in any sequence, awaited or not, leaves the model with what history shows', async () => {
    const move = fc.record({
      replaces: fc.option(fc.nat(), { freq: 2 }),
      waits: fc.boolean(),
      withdraws: fc.boolean(),
    });
    const property = fc.asyncProperty(fc.array(move, { minLength: 3, maxLength: 8 }), async (moves) => {
      const thread = await stack.newThread();
      const sent = [];
      let live = [];
      for (const { replaces: pick, waits, withdraws } of moves) {
        const replaced = pick === null ? undefined : sent[pick % sent.length];
        if (replaced) live = live.filter((turn) => sent.indexOf(turn) < sent.indexOf(replaced));
        sent.push(await stack.send(['Said.'], { thread, replaces: replaced?.turnId }));
        live.push(sent.at(-1));
        if (waits) await stack.settled(thread);
        else if (withdraws) await stop(thread, sent.at(-1).turnId);
      }
      const last = await stack.play(['Last.'], { thread });
      const { turns } = await clientOf(stack).state(thread, { limit: 100 });
      const shown = turns.filter(({ superseded }) => !superseded);
      expect(shown.map(({ id }) => id)).toEqual([...live, last].map(({ turnId }) => turnId));
      const said = shown.flatMap(({ reason, user_input, response }) =>
        reason === 'withdrawn' ? [] : [user_input, response],
      );
      expect([...shownTo(last), 'Last.']).toEqual(said.filter(Boolean));
    });
    await fc.assert(property, { seed: 16, numRuns: 15 });
    expect(await json(stack, ['verify'])).toMatchObject({ ok: true });
  });
});

describe('stop with turn_id', () => {
  test('never stops the next turn', async () => {
    const done = await stack.play(['One.']);
    const { thread, turnId } = await stack.send([[call('slow')]], { thread: done.thread });
    await stack.eventOf(thread, 'ActionStarted');
    expect((await stop(thread, done.turnId)).body).toEqual({ stopped: false });
    expect((await stop(thread, randomUUID())).status).toBe(404);
    expect(await stack.events(thread, 'ThreadStopRequested')).toEqual([]);
    expect((await stop(thread, turnId)).body).toEqual({ stopped: true });
    expect(marks(await stack.settled(thread))).toEqual(['Completed', 'Interrupted']);
  });

  test('withdraws a queued message, which keeps its place, ends its streams and disturbs no other', async () => {
    const queuer = stack.as(await stack.user('queuer'));
    const client = clientOf(stack, queuer.token);
    const stream = await openStream(stack.gateway, '/api/chat/events', queuer);
    const hold = latch();
    const { thread, prompt } = await queuer.send([{ text: 'A long answer.', hold }]);
    await until(() => stack.world.requestsFor(prompt).length === 1);
    const [kept, gone, last] = [
      await queuer.send(['Kept.'], { thread }),
      await queuer.send(['Never.'], { thread }),
      await queuer.send(['Last.'], { thread }),
    ];
    const following = collect(client.flat(thread, gone.turnId));
    for (const stopped of [true, false])
      expect(await client.stop(thread, { turnId: gone.turnId })).toEqual({ stopped });

    expect(await following).toMatchObject([{ type: 'error', error: 'The message was withdrawn.' }]);
    expect(marks((await queuer.history(thread)).turns)).toEqual([
      'Processing',
      'Processing',
      'Interrupted',
      'Processing',
    ]);
    await stack.projector.stop();
    await stack.run('projector');
    hold.open();
    const turns = await queuer.settled(thread);
    expect(turns.map(({ response }) => response)).toEqual(['A long answer.', 'Kept.', null, 'Last.']);
    expect(shownTo(last)).toEqual([prompt, 'A long answer.', kept.prompt, 'Kept.', last.prompt]);
    const frames = (await stream.upTo(({ type, content }) => type === 'response' && content === 'Last.')).map(
      ({ data }) => data,
    );
    stream.close();
    expect(frames.flatMap(({ type, content }) => (type === 'stream_chunk' ? content : [])).join('')).toBe(
      'A long answer.Kept.Last.',
    );
    expect(frames.map(({ message }) => message)).not.toContain('Interrupted');
    expect(await json(stack, ['verify'])).toMatchObject({ ok: true });
  });
});
