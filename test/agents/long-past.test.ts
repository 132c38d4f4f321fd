import { randomBytes, randomUUID } from 'node:crypto';
import { currentTurn, evolve, ModelError, newConversation } from '@threadlog/runtime';
import { contextOf, messagesWithin } from '../../libs/runtime/src/core/context/context';
import { sizeOf } from '../../libs/runtime/src/core/context/size';
import { Chance } from '../sim/chance';
import { InMemory } from '../support/in-memory';
import { scriptedAgents } from '../support/scripted-agents';

const look = { description: 'Looks', execute: ({ size }) => 'r'.repeat(size) };
const lookOnce = (size) => (request) =>
  currentTurn(request.messages).length === 1 ? [{ id: 'a', name: 'look', args: { size } }] : 'Seen.';
const stateOf = (engine, id) => engine.journals.use(id, async ({ state }) => state);

let world;
beforeEach(() => (world = new InMemory()));

test('five conversations of 10 MB are read no more, and the engine keeps a twentieth of each', async () => {
  const agents = { default: { tools: { look }, maxContextCharacters: 100_000 } };
  const engine = world.engine(await scriptedAgents(lookOnce(50_000), { agents, isScripted: false }));
  const ids = await Promise.all([1, 2, 3, 4, 5].map(() => world.newConversation()));
  const reads = jest.spyOn(engine.log, 'readUpTo');
  for (let turn = 0; turn < 100; turn++)
    for (const conversationId of ids) await world.play(engine, 'm'.repeat(50_000), { conversationId });

  const eventsRead = (await Promise.all(reads.mock.results.map(({ value }) => value))).flat();
  expect(eventsRead.map(({ event }) => event.type)).toEqual(ids.map(() => 'ConversationStarted'));
  for (const id of ids) expect(JSON.stringify(await stateOf(engine, id)).length).toBeLessThan(600_000);
});

test.each([1, 2, 3])(
  'every request is what the whole log gives, through edits and changes of agent (seed %i)',
  async (seed) => {
    const chance = new Chance(seed);
    const conversationId = await world.newConversation();
    const limits = {
      wide: { maxContextCharacters: 12_000 },
      narrow: { maxContextMessages: 9 },
      compact: { maxContextCharacters: 9000, compact: true },
    };
    const seen = { requests: 0, fromReleased: 0, wrong: [] };
    let [whole, window] = [newConversation(conversationId), Infinity];
    const answer = async (request) => {
      if (request.tools.length === 0) return 'A summary.';
      if (sizeOf(request.messages).characters > window) throw new ModelError('Too long.', 'overflow');
      whole = (await world.events({ conversationId })).slice(whole.version).reduce(evolve, whole);
      const [run] = whole.thread.runs;
      const { contextLimit, compact } = agents.get(run.agent);
      const limit = { ...contextLimit, window: whole.windows.get(`${run.agent} scripted`) };
      const expected = messagesWithin(contextOf(whole, whole.thread, run, compact), limit);
      const hasJustOverflowed = sizeOf(expected).characters > window;
      seen.requests++;
      if ((await stateOf(engine, conversationId)).released) seen.fromReleased++;
      if (!hasJustOverflowed && JSON.stringify(request.messages) !== JSON.stringify(expected))
        seen.wrong.push(whole.version);
      if (chance.oneIn(40)) throw new ModelError('The content filter refused it.', 'filtered');
      return lookOnce(chance.pick([10, 900, 3000]))(request);
    };
    const team = Object.fromEntries(
      Object.entries(limits).map(([name, limit]) => [name, { tools: { look }, ...limit }]),
    );
    const agents = await scriptedAgents(answer, { agents: team, isScripted: false });
    const engine = world.engine(agents);
    const sent = [];
    for (let turn = 0; turn < 120; turn++) {
      if (turn === 50) window = 7000;
      const agent = chance.pick(Object.keys(limits).slice(0, 1 + Math.floor(turn / 40)));
      const replaces = turn > 12 && chance.oneIn(10) ? chance.pick(sent.slice(-12)).messageId : undefined;
      sent.push(
        await world.play(engine, `${turn} `.repeat(chance.pick([1, 50, 400])), {
          conversationId,
          agent,
          replaces,
        }),
      );
    }

    expect([seen.wrong, world.errors]).toEqual([[], []]);
    expect(seen.fromReleased).toBeGreaterThan(seen.requests / 3);
  },
);

test('a call that ran long ago, in a turn that an edit takes back, needs approval again, in spite of an "always"', async () => {
  const pay = { description: 'Pays', approval: true, execute: () => 'Paid.' };
  const answer = ({ messages }) =>
    messages.at(-1).text?.startsWith('Pay') ? [{ id: 'a', name: 'pay', args: {} }] : 'Done.';
  const agents = { default: { tools: { pay }, maxContextMessages: 4 } };
  const engine = world.engine(await scriptedAgents(answer, { agents, isScripted: false }));
  const first = await world.play(engine, 'Pay.');
  const { conversationId, caller } = first;
  const gateId = (await world.events(first)).at(-1).data.gate_id;
  await engine.handle({ type: 'ResolveGate', conversationId, caller, gateId, resolution: 'approved_always' });
  await engine.runUntilRest(conversationId);
  for (let turn = 0; turn < 12; turn++) await world.play(engine, 'Hello.', { conversationId });
  expect((await stateOf(engine, conversationId)).released.turns).toBe(9);

  await world.play(engine, 'Pay now.', { conversationId, replaces: first.messageId });
  expect((await world.events(first)).at(-1)).toMatchObject({
    type: 'GatePaused',
    data: { already_ran: 'succeeded' },
  });
});

test('each of 20 photos is read once, however many steps send it', async () => {
  const answer = async ({ messages, readFile }) => {
    const files = await Promise.all(messages.flatMap(({ files = [] }) => files.map(readFile)));
    return `${files.filter(Boolean).length} photos.`;
  };
  const agents = await scriptedAgents(answer);
  agents.get('default').model.mediaTypes = ['image/png'];
  const [engine, conversationId] = [world.engine(agents), await world.newConversation()];
  const reads = jest.spyOn(engine.log.bodies, 'getBytes');
  for (let photos = 0; photos < 20; photos++) {
    const ref = await world.log.bodies.putBytes(conversationId, randomBytes(1000));
    await world.play(engine, 'Look.', {
      conversationId,
      files: [{ id: randomUUID(), media_type: 'image/png', ref }],
    });
  }

  expect((await world.events({ conversationId })).at(-1).data.response).toBe('20 photos.');
  expect(reads).toHaveBeenCalledTimes(20);
});
