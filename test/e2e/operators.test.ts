import { randomUUID } from 'node:crypto';
import { buildTurns } from '@threadlog/history';
import { attachment } from '../support/files';
import { useSignIn } from '../support/identity-provider';
import { allRows, json } from '../support/operations';
import { clientOf, openStream } from '../support/sse';
import { until } from '../support/until';
import { call } from '../support/world';

const stack = useSignIn({
  config: {
    tools: { lookup: {}, ask: { wait: 'client' }, refund: { approvers: ['supervisor'] } },
    agents: { default: { handoffs: ['billing', 'human'] }, billing: { access: ['customer'] } },
    operators: ['support'],
  },
});

function company() {
  const tenant = randomUUID();
  const person = (name, roles) => stack.actingFor(name, { tenant, roles });
  return { tenant, person, ada: person('ada', 'customer'), olga: person('olga', 'support') };
}

const at = (thread, route = '') => `/api/conversations/${thread}${route}`;
const stateOf = (thread, as = stack) => as.ok('GET', at(thread, '/state'));
const waiting = async (as, query = '') => as.ok('GET', `/api/conversations?assigned_to=human${query}`);
const waitingIds = async (as, query) => (await waiting(as, query)).items.map(({ id }) => id);
const askForPerson = async (as, options) => (await as.play([[call('transfer_to_human')]], options)).thread;

async function reply(as, thread, content, options) {
  const { message_id } = await as.ok('POST', at(thread, '/replies'), { content }, options);
  await stack.settled(thread);
  return message_id;
}

test('a handoff gives the turn and the conversation to the other agent', async () => {
  const { thread } = await stack.play([[call('transfer_to_billing')], 'Billing here.']);
  expect(await stateOf(thread)).toMatchObject({
    conversation: { assigned_to: 'billing' },
    turns: [{ agent: 'billing', model_steps: [{ agent: 'default' }, { agent: 'billing' }] }],
  });
  const { items } = await clientOf(stack).conversations({ assigned_to: 'billing' });
  expect(items).toMatchObject([{ id: thread, assigned_to: 'billing' }]);
});

describe('a reply', () => {
  test('shows with its author, has no user row, and is found and exported', async () => {
    const { ada, olga } = company();
    const thread = await askForPerson(ada, { prompt: 'A person, please' });
    await ada.play([], { thread, prompt: 'Hello?' });
    const id = await reply(olga, thread, 'Your zeppelin is on its way.');

    const rows = await stack.sql(
      'SELECT id, role, content, to_json(created_at) AS created_at FROM conversation_messages m WHERE conversation_id = $1 ORDER BY m.created_at',
      [thread],
    );
    const said = [
      ['A person, please', ''],
      ['Hello?', ''],
      ['', 'Your zeppelin is on its way.'],
    ];
    const saidIn = (turns) => turns.map(({ user_input, response }) => [user_input, response]);
    expect(saidIn(buildTurns(rows))).toEqual(said);
    expect(rows.filter(({ role }) => role === 'user')).toHaveLength(2);
    const state = await stateOf(thread, ada);
    for (const { turns } of [await ada.history(thread), state]) {
      expect(saidIn(turns)).toEqual(said);
      expect(turns.map(({ replied_by }) => replied_by)).toEqual([undefined, undefined, 'olga']);
    }
    expect(state.turns[2]).toMatchObject({ id, imported: false, agent: 'human', state: 'completed' });
    expect(state.conversation).toMatchObject({ turn_count: 2, title: 'A person, please' });
    expect((await ada.ok('GET', '/api/conversations?q=zeppelin')).items).toMatchObject([{ id: thread }]);

    const { user_message_id } = (await ada.history(thread)).turns[2];
    await ada.ok('PUT', at(thread, `/turns/${user_message_id}/feedback`), { score: 1 });
    const newest = await ada.ok('GET', at(thread, '/state?limit=1'));
    expect(newest.turns).toMatchObject([{ id, feedback: { score: 1 } }]);
    const older = await ada.ok('GET', at(thread, `/state?cursor=${newest.next_cursor}`));
    expect(saidIn(older.turns)).toEqual(said.slice(0, 2));

    const { messages } = JSON.parse((await stack.cli(['export', thread])).stdout);
    expect(messages.slice(-2)).toEqual([
      { role: 'user', content: 'Hello?' },
      { role: 'assistant', content: 'Your zeppelin is on its way.' },
    ]);
  });

  test('may open a conversation, which still takes its title from the user', async () => {
    const { ada, olga, person } = company();
    const thread = await ada.newThread();
    expect(await olga.ok('POST', at(thread, '/assign'), { to: 'human' })).toEqual({ assigned_to: 'human' });
    await reply(olga, thread, 'Welcome.');
    await olga.ok('POST', at(thread, '/assign'), { to: 'billing' });
    await ada.send([[call('refund')], 'Done.'], { thread, prompt: 'Refund me' });
    const [gate] = await person('sue', 'supervisor').openGates(thread);
    expect(gate.messages).toEqual([
      { role: 'assistant', content: 'Welcome.' },
      { role: 'user', content: 'Refund me' },
    ]);
    expect((await stateOf(thread)).conversation).toMatchObject({
      title: 'Refund me',
      assigned_to: 'billing',
    });
  });

  test('is checked as a message is, and stored once for a key', async () => {
    const { thread } = await stack.play(['Hello.']);
    const client = clientOf(stack);
    const statusOf = (request) => request.then(() => 'accepted').catch(({ status }) => status);
    expect(await statusOf(client.reply(thread, 'Too soon'))).toBe(409);
    expect(await statusOf(client.assign(thread, 'nobody'))).toBe(400);
    await client.assign(thread, 'human');
    const refused = [
      client.reply(thread, ' \n'),
      client.reply(thread, 'é'.repeat(2 ** 19 + 1)),
      client.reply(thread, 'Hi', { idempotencyKey: 'k'.repeat(256) }),
      client.reply(thread, 7),
      client.reply(randomUUID(), 'Hi'),
    ];
    expect(await Promise.all(refused.map(statusOf))).toEqual([400, 413, 400, 422, 404]);

    const longest = 'é'.repeat(2 ** 19);
    const once = () => client.reply(thread, longest, { idempotencyKey: 'k' });
    expect(await once()).toEqual(await once());
    expect(await statusOf(client.reply(thread, 'Other', { idempotencyKey: 'k' }))).toBe(409);
    expect((await stack.settled(thread)).map(({ response }) => response.length)).toEqual([6, 2 ** 19]);
  });
});

describe('the conversations that wait for a person', () => {
  test("are listed for the tenant's operators and for admins, page by page", async () => {
    const { tenant, ada, olga, person } = company();
    const [first, second] = [
      await askForPerson(ada),
      await askForPerson(person('bob'), { prompt: 'Walrus' }),
    ];
    const [deleted, own] = [await askForPerson(ada), await askForPerson(olga)];
    await ada.ok('DELETE', at(deleted));
    await ada.play(['No need for a person.']);
    const other = company();
    const foreign = await askForPerson(other.ada);

    expect(await waitingIds(olga)).toEqual([second, first]);
    expect(await waitingIds(other.olga)).toEqual([foreign]);
    expect(await waitingIds(stack, `&tenant=${tenant}`)).toEqual([own, second, first]);
    expect(await waitingIds(stack, '&limit=2')).toEqual([foreign, own]);
    expect(await waitingIds(olga, '&q=walrus')).toEqual([second]);
    expect(await waitingIds(ada)).toEqual([first]);
    expect(await waitingIds(person('sue', 'supervisor'))).toEqual([]);
    const { next_cursor } = await waiting(olga, '&limit=1');
    expect(await waitingIds(olga, `&cursor=${next_cursor}`)).toEqual([first]);

    await olga.ok('POST', at(first, '/assign'), { to: 'default' });
    expect(await waitingIds(olga)).toEqual([second]);
  });

  test('are not listed for someone with the role and no tenant', async () => {
    await askForPerson(stack.actingFor('ada'));
    expect(await waitingIds(stack.actingFor('olga', { roles: 'support' }))).toEqual([]);
  });

  test('say since when a message has had no answer', async () => {
    const { ada, olga } = company();
    const { thread } = await ada.play(['Answered.']);
    await askForPerson(ada, { thread });
    await ada.play([], { thread });
    const since = async () => (await waiting(olga)).items[0].unanswered_since;
    const receivedAt = async (index) => (await stateOf(thread)).turns.at(index).received_at;
    expect(await since()).toBe(await receivedAt(1));
    await reply(olga, thread, 'Here.');
    expect(await since()).toBeUndefined();
    await ada.play([], { thread });
    expect(await since()).toBe(await receivedAt(-1));
    expect((await stateOf(thread, olga)).conversation.unanswered_since).toBe(await since());
  });
});

describe('an operator', () => {
  async function handedOver() {
    const people = company();
    stack.world.handlers.lookup = () => Promise.reject(new Error('db.internal refused'));
    const attachments = [attachment('a.txt', 'text/plain', 'My bill')];
    const { thread, turn } = await people.ada.play([[call('lookup')], 'Sorry.'], { attachments });
    const reads = [at(thread, '/state'), `/api/chat/history?thread_id=${thread}`, turn.files[0].url];
    const statuses = (as) => Promise.all(reads.map(async (path) => (await as.http('GET', path)).status));
    const assign = (to) => people.olga.ok('POST', at(thread, '/assign'), { to });
    return { ...people, thread, turn, reads, statuses, assign };
  }

  test('reads as an end user does, and only while a person has the conversation', async () => {
    const { ada, olga, person, thread, reads, statuses, assign } = await handedOver();
    expect(await statuses(olga)).toEqual([404, 404, 404]);
    await assign('human');
    for (const path of reads) expect(await olga.ok('GET', path)).toEqual(await ada.ok('GET', path));
    expect(JSON.stringify(await stateOf(thread, olga))).not.toContain('db.internal');
    for (const stranger of [person('sue', 'supervisor'), person('bob'), company().olga])
      expect(await statuses(stranger)).toEqual([404, 404, 404]);

    await assign('billing');
    expect(await statuses(olga)).toEqual([404, 404, 404]);
    await assign('human');
    await ada.ok('DELETE', at(thread));
    expect(await statuses(olga)).toEqual([404, 404, 404]);
  });

  test('follows its updates until it is assigned back', async () => {
    const { ada, olga, thread, assign, tenant } = await handedOver();
    const path = at(thread, '/state/stream?after=0');
    expect((await olga.http('GET', path)).status).toBe(404);
    for (const to of ['human', 'billing', 'human']) await assign(to);
    const stream = await openStream(stack.gateway, path, stack.signIn({ tenant, roles: ['support'] }));
    await ada.play([], { thread });
    const { stream_cursor } = await stateOf(thread);
    await stream.upTo(({ version }) => version === stream_cursor);

    await assign('billing');
    await stream.ended;
    await ada.play(['For Ada alone.'], { thread });
    expect(stream.frames.at(-1).data.version).toBe(stream_cursor);
  });

  test('can do nothing else in it', async () => {
    const { olga, thread, turn, assign } = await handedOver();
    await assign('human');
    const before = await stack.events(thread);
    const requests = [
      ['POST', '/api/chat/send', { thread_id: thread, content: 'Hi' }],
      ['POST', '/api/run', { thread_id: thread, content: 'Hi' }],
      ['POST', at(thread, '/messages'), { content: 'Hi' }],
      ['POST', '/api/chat/stop', { thread_id: thread }],
      ['PATCH', at(thread), { title: 'Mine' }],
      ['PUT', at(thread, `/turns/${turn.user_message_id}/feedback`), { score: 1 }],
      ['POST', at(thread, `/calls/${turn.tool_calls[0].call_id}/result`), { output: 'x' }],
      ['DELETE', at(thread, `/always/${randomUUID()}`)],
      ['DELETE', at(thread)],
    ];
    for (const request of requests)
      expect([request, (await olga.http(...request)).status]).toEqual([request, 404]);
    expect(await stack.events(thread)).toEqual(before);
  });
});

test("who reads a waiting conversation follows the config's roles as they are now", async () => {
  const { ada, olga, person } = company();
  const thread = await askForPerson(ada);
  const reads = async (as) => [await waitingIds(as), (await as.http('GET', at(thread, '/state'))).status];
  expect(await reads(olga)).toEqual([[thread], 200]);

  await stack.engine.stop();
  expect((await olga.http('GET', at(thread, '/state'))).status).toBe(503);
  stack.writeConfig({ operators: ['care'] });
  await stack.run('engine');

  expect(await reads(olga)).toEqual([[], 404]);
  expect(await reads(person('carl', 'care'))).toEqual([[thread], 200]);
});

test('a rebuild of all the above gives the same rows', async () => {
  await until(async () => (await clientOf(stack).status()).projector.lag === 0);
  const live = await allRows(stack.storage);
  await stack.sql('UPDATE conversation_heads SET assigned_to = NULL');
  await json(stack, ['rebuild']);
  expect(await allRows(stack.storage)).toEqual(live);
});
