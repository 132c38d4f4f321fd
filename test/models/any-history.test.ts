import fc from 'fast-check';
import { behindProxy, everyServer, SERVERS, useModels } from '../support/models';
import { answerIn, refusal } from '../support/provider-streams';

const SEED = Number(process.env.SEED ?? 14);
const CONVERSATIONS = Number(process.env.CONVERSATIONS ?? 24);

const { provider, stack } = useModels(
  (url) => `
    const tools = {
      look: { execute: () => 'Seen.' },
      'files.read': { execute: () => ({ $ref: 'a file' }) },
      '7up': { execute: () => '' },
      half: { execute: () => 'cut \\ud83d' },
      silent: { execute: () => Promise.reject(' ') },
      refund: { approval: true, execute: () => 'Refunded.' },
    };
    const models = Object.entries(${JSON.stringify(everyServer(url))});
    export default { agents: Object.fromEntries(models.flatMap(([name, model]) => [
      [name, { model, tools, members: ['helper_' + name], maxRetries: 0, instructions: 'Help.' }],
      ['helper_' + name, { model, tools, maxRetries: 0 }],
    ])) };`,
  behindProxy,
);

const text = fc.constantFrom(
  'Here it is.',
  '\n\n',
  ' ',
  'Ends in space. ',
  'Half \ud83d',
  '<think>Hm.</think>So.',
);
const call = fc.record({
  name: fc.constantFrom('look', 'files.read', '7up', 'half', 'silent', 'made up/name', 'member'),
  id: fc.constantFrom(undefined, 'functions.look:0', 'call_1', 'x'.repeat(70), 'a|b', 'AbC123xyz'),
  args: fc.constantFrom('{}', '', '{"a": 1', '[1]', '{"a":"\\ud83d"}', '{"__proto__":{"a":1}}'),
});
const block = fc.oneof(
  fc.record({ text }),
  fc.record({ thinking: fc.constantFrom('Let me see.', '') }),
  fc.record({ call }),
);
const blocks = (maxLength) => fc.array(block, { maxLength });
const withoutCalls = (some) => some.filter((one) => !one.call);
const withCall = (name) => (some) => [...some, { call: { name, args: '{}' } }];
const ending = fc.oneof(
  fc.record({
    blocks: blocks(3).map(withoutCalls),
    finish: fc.constantFrom('stop', 'stop', 'length', 'filter'),
  }),
  fc.constant({ fails: true }),
  fc.record({ blocks: blocks(2).map(withCall('refund')), stops: fc.constant(true) }),
);
const working = fc.record({
  blocks: fc.tuple(blocks(4).map(withCall('look')), blocks(1)).map((parts) => parts.flat()),
});
const steps = fc.tuple(fc.array(working, { maxLength: 2 }), ending).map(([some, last]) => [...some, last]);
const recorded = fc.record({
  message: fc.constantFrom(undefined, ' ', 'Recorded.'),
  steps: fc.array(blocks(2), { maxLength: 3 }),
  type: fc.constantFrom('ThreadCompleted', 'ThreadFailed'),
});
const turn = fc.oneof(
  { weight: 5, arbitrary: fc.record({ agent: fc.constantFrom(...SERVERS), steps }) },
  { weight: 1, arbitrary: fc.record({ recorded }) },
);
// A model that comes twice is sent its own reasoning, so half the turns go to the conversation's usual one.
const history = fc
  .tuple(fc.constantFrom(...SERVERS), fc.array(fc.tuple(turn, fc.boolean()), { minLength: 2, maxLength: 7 }))
  .map(([usual, turns]) =>
    turns.map(([one, isUsual]) => (isUsual && one.agent ? { ...one, agent: usual } : one)),
  );

/** By the number in a message, the steps that are left of its run. */
const scripts = new Map();
function scripted(agent, left) {
  scripts.set(scripts.size + 1, { agent, left: [...left] });
  return `Message #${scripts.size}#`;
}

const MEMBER_STEPS = [
  { blocks: [{ thinking: 'Mine.' }, { call: { name: 'look' } }] },
  { blocks: [{ text: 'Found.' }] },
];

function respond({ api, flavour, body }) {
  const messages = body.messages ?? body.input ?? body.contents;
  const said = JSON.stringify(messages.filter(({ role }) => role === 'user'));
  const { agent, left } = scripts.get(Number([...said.matchAll(/#(\d+)#/g)].at(-1)[1]));
  const step = left.shift();
  if (step.fails) return refusal(400, 'The model is having a bad day.');
  const written = step.blocks.map((one) =>
    one.call ? { call: asServerWrites(one.call, api, flavour, agent) } : one,
  );
  const reasoningField = ['groq', 'cerebras', 'openrouter'].includes(flavour)
    ? 'reasoning'
    : 'reasoning_content';
  const signed =
    flavour === 'gemini' ? written.map((one) => (one.call ? { ...one, signature: 'c2ln' } : one)) : written;
  return answerIn(api, { blocks: signed, finish: step.finish, reasoningField });
}

function asServerWrites({ name, id, args }, api, flavour, agent) {
  if (name === 'member')
    return { name: `helper_${agent}`, id, args: { task: scripted(agent, MEMBER_STEPS) } };
  // Gemini gives arguments as an object.
  return { name, id, args: api === 'google' ? {} : args };
}

async function record(thread, { message, steps: some, type }, index) {
  const events = some.map((all) => ({
    type: 'StepCompleted',
    data: {
      text: all.map((one) => one.text ?? '').join(''),
      reasoning: all.flatMap(({ thinking }) => (thinking ? { text: thinking } : [])),
      calls: all.flatMap(({ call: one }) =>
        one ? { call_id: one.id ?? '', action_name: one.name, arguments_text: one.args } : [],
      ),
    },
  }));
  await stack.ok('POST', `/api/conversations/${thread}/events`, {
    turn_id: `turn ${index}`,
    message,
    events: [...events, { type }],
  });
}

async function play(turns) {
  const thread = await stack.newThread();
  for (const [index, one] of turns.entries()) {
    if (one.recorded) {
      await record(thread, one.recorded, index);
      continue;
    }
    await stack.send([], { thread, agent: one.agent, prompt: scripted(one.agent, one.steps) });
    if (one.steps.at(-1).stops) {
      await stack.openGates(thread);
      await stack.ok('POST', '/api/chat/stop', { thread_id: thread });
    }
    await stack.settled(thread);
  }
  return thread;
}

test('whatever a conversation has been through, every provider takes its next request', async () => {
  provider.respond = respond;
  const next = [{ blocks: [{ text: 'Fine.' }] }];
  const histories = fc.sample(history, { seed: SEED, numRuns: CONVERSATIONS });
  const refused = () =>
    provider.refusals.map(({ body, request }) => ({ body, sent: JSON.stringify(request.body) }));

  const played = histories.map(async (turns, index) => {
    const thread = await play(turns);
    // Each provider comes first in some conversation.
    const order = SERVERS.map((_, place) => SERVERS[(place + index) % SERVERS.length]);
    for (const agent of order) await stack.send([], { thread, agent, prompt: scripted(agent, next) });
    return (await stack.settled(thread)).slice(-SERVERS.length).map(({ response }) => response);
  });
  const replies = await Promise.all(played).finally(() => expect(refused().slice(0, 2)).toEqual([]));

  expect(replies).toEqual(histories.map(() => SERVERS.map(() => 'Fine.')));
  expect([...scripts.values()].filter(({ left }) => left.length > 0)).toEqual([]);
}, 300_000);
