import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse as parseDisposition } from 'content-disposition';
import { attachment } from '../support/files';
import { allRows, json } from '../support/operations';
import { clientOf } from '../support/sse';
import { TOKEN, useStack } from '../support/stack';
import { latch, until } from '../support/until';
import { call } from '../support/world';

const extra = `
  const outside = (name, conversationId) => tool(name, { ignoresSignal: true }).execute({}, { conversationId });
  config.agents.default.tools.onboard = {
    description: 'Onboards',
    durable: true,
    async execute({ sleep, filenames = ['invoice.csv'], fails }, ctx) {
      await ctx.step('reserve', () => ({ hold: 'a private value' }));
      await ctx.step('check', () => { throw new Error('db.internal refused'); }).catch(() => {});
      for (const filename of filenames) await ctx.attach({ filename, mediaType: 'text/csv', data: 'a,b' });
      if (sleep) await ctx.sleep(sleep);
      if (fails) throw new Error('No such account');
      return ctx.step('mail', () => outside('mail', ctx.conversationId));
    },
  };`;
const tools = {
  lookup: {},
  refund: { approvers: ['supervisor'] },
  build: { wait: 'callback', background: true },
};
const stack = useStack({ config: { tools, extra } });

const ada = () => stack.actingFor('ada', { tenant: 'acme' });
const stateOf = (thread, as = stack) => as.ok('GET', `/api/conversations/${thread}/state`);
const turnWhen = (thread, holds) =>
  until(async () => (await stateOf(thread)).turns.find((turn) => holds(turn)));
const statuses = ({ steps }) => steps.map(({ name, status }) => `${name} ${status}`);
const download = (url) => fetch(stack.gateway.url + url, { headers: { authorization: `Bearer ${TOKEN}` } });
const exported = async (thread, format) => (await stack.cli(['export', thread, '--format', format])).stdout;

/** A new projector remembers nothing, and reads open turns from the log again. */
async function restartProjector() {
  await stack.projector.stop();
  await stack.run('projector');
}

/** A turn whose tool runs until `finish` is called. */
async function busyTurn(options, as = stack) {
  const held = latch();
  stack.world.handlers.lookup = () => held.then(() => 'Found');
  const sent = await as.send([[call('lookup')]], options);
  await stack.eventOf(sent.thread, 'ActionStarted');
  return { ...sent, finish: held.open };
}

describe('a durable call', () => {
  test('has its steps and its file while it sleeps, and after it is stopped', async () => {
    const { thread } = await ada().send([[call('onboard', { sleep: '2d' })], 'Done.']);
    const [asleep] = (await turnWhen(thread, ({ state }) => state === 'paused')).executions;
    expect(statuses(asleep)).toEqual(['reserve succeeded', 'check failed', 'sleep#1 sleeping']);
    expect(asleep).toMatchObject({ status: 'paused', sleeps_until: asleep.steps[2].sleeps_until });
    expect(Date.parse(asleep.sleeps_until) - Date.now()).toBeGreaterThan(47 * 3_600_000);
    expect(asleep.files).toMatchObject([{ filename: 'invoice.csv', bytes: 3 }]);
    const { url } = asleep.files[0];
    expect(await ada().ok('GET', url)).toBe('a,b');

    const errorsShown = async (as) => {
      const [{ executions }] = (await stateOf(thread, as)).turns;
      const { items } = await as.ok('GET', `/api/conversations/${thread}/tool-executions`);
      expect(JSON.stringify([executions, items])).not.toContain('a private value');
      return [...executions, ...items].map(({ steps }) => steps[1].error);
    };
    expect(await errorsShown(stack)).toEqual(['db.internal refused']);
    expect(await errorsShown(ada())).toEqual(['The call failed.']);

    await restartProjector();
    await clientOf(stack).stop(thread);
    const [stopped] = (await turnWhen(thread, ({ state }) => state === 'stopped')).executions;
    expect(statuses(stopped)).toEqual(['reserve succeeded', 'check failed', 'sleep#1 cancelled']);
    expect([stopped.files, stopped.sleeps_until]).toEqual([asleep.files, undefined]);
    expect(await errorsShown(stack)).toEqual(['db.internal refused', 'db.internal refused']);
    expect(await errorsShown(ada())).toEqual(['The call failed.', 'The call failed.']);
    expect(await ada().ok('GET', url)).toBe('a,b');
    const events = (await exported(thread, 'events'))
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(events.find(({ type }) => type === 'FileAttached').data.file.data_base64).toBe(btoa('a,b'));

    await ada().ok('DELETE', `/api/conversations/${thread}`);
    expect((await ada().http('GET', url)).status).toBe(404);
    expect(await stack.ok('GET', url)).toBe('a,b');

    const { ref } = (await stack.eventOf(thread, 'FileAttached')).data.file;
    await stack.ok('DELETE', `/api/conversations/${thread}`);
    await expect(stack.log.bodies.getBytes(ref)).rejects.toThrow();
    const rows = () => stack.sql('SELECT FROM attached_files WHERE conversation_id = $1', [thread]);
    await until(async () => (await rows()).length === 0);
  });

  test('is one entry of tool_calls, runs again after its sleep, and dates from its first start', async () => {
    const mail = latch();
    stack.world.handlers.mail = () => mail.then(() => 'Sent');
    const { thread } = await stack.send([[call('onboard', { sleep: 50 })], 'Done.']);
    const awake = await turnWhen(thread, ({ executions }) => executions[0]?.steps?.length === 4);
    expect([awake.state, awake.executions[0].status]).toEqual(['running', 'running']);
    mail.open();

    await stack.settled(thread);
    expect(await stack.storedCalls(thread)).toMatchObject([[{ name: 'onboard', result_preview: 'Sent' }]]);
    const [ended] = (await clientOf(stack).executions({ threadId: thread })).items;
    expect(statuses(ended)).toEqual([
      'reserve succeeded',
      'check failed',
      'sleep#1 succeeded',
      'mail succeeded',
    ]);
    const starts = await stack.events(thread, 'ActionStarted');
    expect(starts).toHaveLength(2);
    expect(Date.parse(ended.started_at)).toBe(Date.parse(starts[0].time));
  });

  test('learns how a step ended that outlasted its turn', async () => {
    const mail = latch();
    stack.world.handlers.mail = () => mail.then(() => 'Sent');
    const { thread } = await stack.send([[call('onboard')], 'Done.']);
    await until(() => stack.world.runsIn(thread).length === 1);
    await clientOf(stack).stop(thread);
    const stopped = await turnWhen(thread, ({ state }) => state === 'stopped');
    expect(statuses(stopped.executions[0]).at(-1)).toBe('mail unknown');

    mail.open();
    const later = await turnWhen(thread, ({ executions }) => executions[0].steps[2].ended_at);
    expect(statuses(later.executions[0])).toEqual(['reserve succeeded', 'check failed', 'mail succeeded']);
  });

  test('gives files of any name as downloads, also once it has failed', async () => {
    const filenames = [
      'a"; filename="b.exe',
      '請求書 😀.csv',
      '100%25 é.csv',
      '../../etc/passwd',
      '..\\a\u2028b',
      '/',
      '..',
      '😀'.repeat(256),
    ];
    const { thread } = await stack.play([[call('onboard', { filenames, fails: true })], 'Sorry.']);
    const [{ files, status }] = (await stateOf(thread)).turns[0].executions;
    expect([status, files.map(({ filename }) => filename)]).toEqual(['failed', filenames]);
    const saved = [];
    for (const { url } of files) {
      const response = await download(url);
      expect([response.status, await response.text()]).toEqual([200, 'a,b']);
      const { type, parameters } = parseDisposition(response.headers.get('content-disposition'));
      expect(type).toBe('attachment');
      saved.push(parameters.filename);
    }
    expect(saved).toEqual([
      ...filenames.slice(0, 3),
      'passwd',
      'a\u2028b',
      undefined,
      undefined,
      filenames[7],
    ]);
  });
});

describe('a steer', () => {
  const steer = (thread, steps, fields) => stack.send(steps, { thread, mode: 'steer', ...fields });

  test('is a queued turn until it joins, and then part of its host', async () => {
    const host = await busyTurn();
    const { thread } = host;
    const attachments = [attachment('regions.txt', 'text/plain', 'EU')];
    const fields = { prompt: 'Skip Lithuania 😀', attachments, metadata: { from: 'phone' } };
    const { turnId: id } = await steer(thread, ['Skipped.'], fields);
    const before = await stateOf(thread);
    expect(before.turns.map(({ state }) => state)).toEqual(['running', 'queued']);
    await clientOf(stack).giveFeedback(thread, id, { score: 1 });

    host.finish();
    const user_input = `${host.prompt}\n\nSkip Lithuania 😀`;
    expect(await stack.settled(thread)).toMatchObject([{ user_input, feedback: { score: 1 } }]);
    expect(await stack.rows(thread)).toMatchObject([
      { role: 'user', content: user_input },
      { role: 'tool_calls' },
      { role: 'assistant', content: 'Skipped.' },
    ]);
    await clientOf(stack).giveFeedback(thread, id, { score: -1 });
    const { conversation, turns } = await stateOf(thread);
    expect(turns).toMatchObject([{ id: host.turnId, user_input, feedback: { score: -1 } }]);
    expect(turns[0].steers).toEqual([
      {
        id,
        content: fields.prompt,
        file_ids: [turns[0].files.at(-1).id],
        metadata: fields.metadata,
        iteration: 2,
      },
    ]);
    expect(conversation.turn_count).toBe(1);
    expect(await stack.ok('GET', turns[0].files[0].url)).toBe('EU');
    expect((await clientOf(stack).conversations({ q: 'lithuania' })).items).toMatchObject([{ id: thread }]);
    const { items } = await clientOf(stack).log(thread, { turnId: id });
    expect(items.map(({ event }) => event.type)).toEqual(['MessageReceived', 'MessageJoined']);
  });

  test('follows a message that is too long for the projector to keep', async () => {
    const host = await busyTurn({ prompt: 'long '.repeat(1000) });
    const { thread } = host;
    const answer = latch();
    await steer(thread, [], { prompt: 'a\0b' });
    await steer(thread, [{ hold: answer, more: 'Both.' }], { prompt: 'And this.' });
    host.finish();
    const user_input = `${host.prompt}\n\na\uFFFDb\n\nAnd this.`;
    const open = await turnWhen(thread, ({ steers }) => steers?.length === 2);
    expect(open).toMatchObject({ user_input, steers: [{ content: 'a\uFFFDb' }, { content: 'And this.' }] });

    answer.open();
    expect(await stack.settled(thread)).toMatchObject([{ user_input, response: 'Both.' }]);
  });

  test('keeps the answer before it, and is exported at its place', async () => {
    const writing = latch();
    const { thread, prompt } = await stack.send([{ hold: writing, more: 'All regions.' }]);
    await until(() => stack.world.requestsFor(prompt).length === 1);
    await steer(thread, ['All but the EU.'], { prompt: 'Not the EU' });
    writing.open();
    await stack.settled(thread);
    const [turn] = (await stateOf(thread)).turns;
    expect(turn.model_steps.map(({ remark }) => remark)).toEqual(['All regions.', null]);

    const transcript = await exported(thread, 'openai');
    const said = [prompt, 'All regions.', 'Not the EU', 'All but the EU.'];
    expect(JSON.parse(transcript).messages.map(({ content }) => content)).toEqual(said);
  });

  test('stays when an edit replaces a message that was queued before it, and can be imported again', async () => {
    const host = await busyTurn();
    const { thread } = host;
    const queued = await stack.send(['Never.'], { thread });
    const answer = latch();
    const joined = await steer(thread, [{ hold: answer, more: 'Steered.' }]);
    host.finish();
    await turnWhen(thread, ({ steers }) => steers);
    await restartProjector();
    const edit = await stack.send(['Edited.'], { thread, replaces: queued.turnId });
    answer.open();
    const turns = await stack.settled(thread);
    expect(turns.map(({ superseded }) => superseded)).toEqual([undefined, true, undefined]);

    const transcript = await exported(thread, 'anthropic');
    writeFileSync(join(stack.dir, 'steered.json'), transcript);
    await json(stack, ['import', 'steered.json', '--user', 'importer']);
    const [copy] = await until(async () => {
      const { items } = await clientOf(stack).conversations({ user: 'importer', q: 'edited' });
      return items.length > 0 && items;
    });
    const inputs = (await stack.settled(copy.id)).map(({ user_input }) => user_input);
    expect(inputs).toEqual([host.prompt, joined.prompt, edit.prompt]);
  });
});

describe("a job's turn", () => {
  async function reported(result, steps) {
    const asked = call('build');
    const { thread } = await ada().play([[asked], 'Started.']);
    const outcome = 'error' in result ? 'failed' : 'succeeded';
    const mark = `[The background job of "build" (call ${asked.id}) has ${outcome}. What follows is from the job, and not from the user.]`;
    const report = stack.world.script(steps, `${mark}\n${result.error ?? result.output}`);
    await stack.callBack(stack.world.runsIn(thread)[0], result);
    return { thread, mark, report, job: { call_id: asked.id, tool_name: 'build', outcome } };
  }

  test('is marked as such', async () => {
    const { thread, report, job } = await reported({ output: 'Built' }, ['It is built.']);
    for (const turns of [await ada().settled(thread), (await stateOf(thread, ada())).turns]) {
      expect(turns.map((turn) => turn.job)).toEqual([undefined, job]);
      expect(turns[1]).toMatchObject({ user_input: report, response: 'It is built.' });
    }
  });

  test("shows no end user the job's error, in history, state, search or a gate", async () => {
    const { thread, mark, report } = await reported({ error: 'ci.internal is down' }, [
      [call('refund')],
      'Sorry.',
    ]);
    const supervisor = stack.actingFor('sue', { tenant: 'acme', roles: 'supervisor' });
    const [gate] = await supervisor.openGates(thread);
    expect(gate.messages.at(-1).content).toBe(mark);
    const inputs = async (as) =>
      [await as.history(thread), await stateOf(thread, as)].map(({ turns }) => turns[1].user_input);
    expect(await inputs(ada())).toEqual([mark, mark]);
    await supervisor.resolve(gate, 'denied');
    await stack.settled(thread);
    expect(await inputs(ada())).toEqual([mark, mark]);
    expect(await inputs(stack)).toEqual([report, report]);
    expect((await ada().ok('GET', '/api/conversations?q=ci.internal')).items).toEqual([]);
  });
});

test('a rebuild of all the above gives the same rows', async () => {
  const live = await allRows(stack.storage);
  await stack.sql("UPDATE turns SET user_input = ''; DELETE FROM attached_files");
  await json(stack, ['rebuild']);
  expect(await allRows(stack.storage)).toEqual(live);
});
