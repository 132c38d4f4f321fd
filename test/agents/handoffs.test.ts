import { randomUUID } from 'node:crypto';
import { NO_USAGE } from '@threadlog/events';
import { call, Desk } from '../support/long-work';
import { latch, never, until } from '../support/until';

const CUSTOMER = { roles: ['customer'], context: {} };
const operator = (fields) => ({
  userId: 'sam',
  admin: false,
  singleTenant: true,
  endUser: { roles: ['support'], context: {} },
  ...fields,
});
let desk;
afterEach(() => desk.current.stop(0));

const offered = ({ tools }) => tools.map(({ name }) => name);
/** Each agent's instructions are its name. Told "to x", it calls that handoff, once for each message. */
function model({ instructions, messages }) {
  const last = messages.at(-1);
  const asked = last.role === 'user' ? [...last.text.matchAll(/to (\w+)/g)] : [];
  return asked.length > 0 ? asked.map(([, to]) => call(`transfer_to_${to}`)) : `${instructions} here.`;
}
function team(changes = {}) {
  const agents = {
    default: { handoffs: ['billing', 'sales', 'human'] },
    billing: { access: ['customer'] },
    sales: { access: ['customer'] },
  };
  for (const name of Object.keys(agents))
    agents[name] = { instructions: name, ...agents[name], ...changes[name] };
  return { agents, operators: ['support'] };
}
const open = async (changes, answer = model) => (desk = await Desk.open(answer, team(changes), CUSTOMER));
const assign = (agent, caller = operator()) => desk.command('Assign', { agent, caller });
const reply = (content, fields) =>
  desk.command('WriteReply', { messageId: randomUUID(), content, caller: operator(), ...fields });

describe('to an agent', () => {
  test('it finishes the turn with the whole conversation, and gets later messages that name no agent', async () => {
    await open();
    await desk.ask('Hello.');
    expect(await desk.ask('Take me to billing')).toBe('billing here.');
    expect(desk.shown.slice(0, 4)).toEqual([
      'user: Hello.',
      'assistant: default here.',
      'user: Take me to billing',
      'assistant: transfer_to_billing',
    ]);
    await desk.deploy();

    expect([
      await desk.ask('Again.'),
      await desk.ask('You?', { agent: 'sales' }),
      await desk.ask('And now?'),
    ]).toEqual(['billing here.', 'sales here.', 'billing here.']);
  });

  test('a message that was queued meanwhile follows, unless it names its agent', async () => {
    const thought = latch();
    await open({}, (request) => thought.then(() => model(request)));
    for (const [content, agent] of [['Take me to billing'], ['Hello?'], ['You?', 'default']])
      await desk.say(content, { agent });
    thought.open();
    await desk.rest();

    expect(desk.all('ThreadCompleted').map(({ response }) => response)).toEqual([
      'billing here.',
      'billing here.',
      'default here.',
    ]);
  });

  test("later messages pass the new agent's onMessage, also on an engine that has not seen the handoff", async () => {
    await open({ billing: { hooks: { onMessage: () => ({ content: 'Masked.' }) } } });
    await desk.ask('Take me to billing');
    await desk.deploy();
    await desk.ask('Card 4242.');
    expect(desk.shown.at(-1)).toBe('user: Masked.');
  });

  test('of two in one step the first holds', async () => {
    await open();
    expect(await desk.ask('Go to sales, or to billing')).toBe('sales here.');
    expect(desk.all('ActionFailed')).toMatchObject([
      { action_name: 'transfer_to_billing', reason: 'not_permitted' },
    ]);
  });

  test('a circle ends, and each agent has its own maxSteps', async () => {
    const passOn = (request) => (offered(request).length > 0 ? [call(offered(request)[0])] : 'I will do it.');
    await open(
      { default: { handoffs: ['billing'], maxSteps: 1 }, billing: { handoffs: ['default'], maxSteps: 1 } },
      passOn,
    );
    expect([await desk.ask('Help.'), desk.all('ConversationAssigned').length]).toEqual(['I will do it.', 5]);
  });

  test("an agent's budgetUsd covers only its own part", async () => {
    const price = { input: 1_000_000, output: 0 };
    const usage = { ...NO_USAGE, input_tokens: 1 };
    const goOn = ({ instructions }) => {
      const name = instructions === 'default' ? 'transfer_to_billing' : `missing_${desk.requests.length}`;
      return {
        text: '',
        reasoning: [],
        calls: [{ id: '', action_name: name, arguments_text: '{}' }],
        bills: [{ usage }],
      };
    };
    await open({ default: { price }, billing: { price, budgetUsd: 2 } }, goOn);
    await desk.ask('Help.');

    expect(desk.all('StepCompleted').map(({ cost_usd }) => cost_usd)).toEqual(['1', '1', '1']);
    expect(desk.all('ThreadFailed')).toMatchObject([{ error: expect.stringContaining('has spent $2,') }]);
  });

  test.each([
    ['a grant', {}, { tools: ['transfer_to_sales'] }],
    ['access', { billing: { access: ['staff'] } }],
    ['no access', { billing: { access: undefined } }],
    ['an access that throws', { billing: { access: () => Promise.reject(new Error('Down.')) } }],
  ])('%s holds, even if the model calls it unoffered', async (_, changes, fields = {}) => {
    await open(changes);
    expect(await desk.ask('Take me to billing', fields)).toBe('default here.');
    expect([
      offered(desk.requests[0]).includes('transfer_to_billing'),
      desk.all('ConversationAssigned'),
    ]).toEqual([false, []]);
  });

  test('the grant binds the new agent too', async () => {
    await open({ billing: { tools: { refund: { execute: never } } } });
    await desk.ask('Take me to billing', { tools: ['transfer_*'] });
    expect(offered(desk.requests.at(-1))).toEqual([]);
  });

  test("an admin's handoff opens no agent to the owner, not even for a queued message", async () => {
    const thought = latch();
    await open({ billing: { access: ['staff'] } }, (request) => thought.then(() => model(request)));
    await desk.say('Go to billing', { caller: { userId: 'admin', admin: true } });
    await desk.say('Hello?');
    thought.open();
    await desk.rest();
    await desk.ask('And now?');

    expect(desk.all('ThreadCompleted').map(({ response }) => response)).toEqual([
      'billing here.',
      'default here.',
      'default here.',
    ]);
  });

  test("once its agent has left the config, the conversation is the default one's again", async () => {
    await open();
    await desk.ask('Take me to billing');
    await desk.deploy({ agents: { default: { instructions: 'default' } } });
    expect(await desk.ask('Hello?')).toBe('default here.');
  });

  test('a member has none', async () => {
    const delegating = (request) =>
      desk.requests.length === 1 ? [call('sales', { task: 'Help.' })] : model(request);
    await open({ default: { members: ['sales'] }, sales: { handoffs: ['billing', 'human'] } }, delegating);
    await desk.ask('Hello.');
    expect([desk.requests[1].instructions, offered(desk.requests[1])]).toEqual(['sales', []]);
  });

  test.each([
    [['nobody'], 'there is no agent "nobody"'],
    [['default'], 'cannot hand over to itself'],
  ])('a config with %j is refused', async (handoffs, error) => {
    await open();
    await expect(desk.deploy(team({ default: { handoffs } }))).rejects.toThrow(error);
  });
});

describe('to a person', () => {
  test('no model answers, and an agent that gets it back sees all that was said', async () => {
    await open();
    expect([await desk.ask('Take me to human'), await desk.ask('Anyone?', { agent: 'sales' })]).toEqual([
      null,
      null,
    ]);
    await reply('Sam here.');
    await desk.rest();
    expect([desk.requests.length, desk.all('ThreadCompleted').at(-1)]).toMatchObject([
      1,
      { response: 'Sam here.', replied_by: 'sam' },
    ]);
    await assign('billing');

    expect(await desk.ask('Thanks.')).toBe('billing here.');
    expect(desk.shown.slice(3)).toEqual([
      'user: Anyone?',
      expect.stringContaining('A person on your side'),
      'assistant: Sam here.',
      'user: Thanks.',
    ]);
  });

  test('taking it over stops the running turn, and its queue gets no model either', async () => {
    await open({}, never);
    await desk.say('Hello.');
    await desk.say('Hello?', { isSteer: true });
    await until(() => desk.requests.length === 1);
    await assign();
    await desk.rest();

    expect(desk.all('ThreadStopRequested')).toMatchObject([{ requested_by: 'sam' }]);
    expect([desk.requests.length, desk.all('ThreadStopped').length]).toEqual([1, 1]);
  });

  test.each([
    ['its owner, with the role', { userId: 'ada' }, 'forbidden'],
    ['a colleague without the role', { endUser: CUSTOMER }, 'conversation_not_found'],
    ['an operator of another tenant', { tenant: 'other' }, 'conversation_not_found'],
  ])('%s may neither assign nor reply', async (_, fields, refused) => {
    await open();
    await desk.ask('Take me to human');
    const caller = operator(fields);
    expect([await assign('billing', caller), await reply('Hi.', { caller })]).toMatchObject([
      { refused },
      { refused },
    ]);
  });

  test('repeats change nothing, and a reply needs the conversation', async () => {
    await open({ sales: { access: ['staff'] } });
    await desk.ask('Hello.');
    const messageId = randomUUID();
    const replies = [
      await reply('Hi.'),
      await assign(),
      await assign(),
      await reply('Hi.', { messageId }),
      await reply('Hi.', { messageId }),
    ];
    replies.push(await reply('Ho.', { messageId }), await assign('nobody'), await assign('sales'));

    expect(replies.map(({ changed, refused }) => refused ?? changed)).toEqual([
      'not_with_person',
      true,
      false,
      true,
      false,
      'message_id_reused',
      'unknown_agent',
      'forbidden',
    ]);
  });
});
