import { z } from 'zod';
import { PublicError } from '@threadlog/sdk';
import { testAgent } from '@threadlog/testing';
import { never } from '../support/until';

const ID = '123-45-6789';
const mask = (text) => text.replaceAll(ID, '[ID]');
const model = { provider: 'openai', name: 'gpt-5' };
const refund = (args = { order: '7', euros: 5 }) => ({ calls: [['refund', args]] });

let chat, ran, seen;
beforeEach(() => jest.spyOn(console, 'warn').mockImplementation(() => {}));
afterEach(() => chat.close());

async function chatWith(hooks, script, { tools, ...agent } = {}) {
  [ran, seen] = [[], []];
  const watched = Object.entries(hooks).map(([name, hook]) => [
    name,
    (input, context) => (seen.push({ name, input: structuredClone(input), context }), hook(input, context)),
  ]);
  const parameters = z.object({
    order: z.string(),
    euros: z.number().transform((euros) => euros * 100),
    tenant: z.string().optional(),
  });
  const own = { parameters, execute: (args) => (ran.push(args), `Paid to ${ID}.`), ...tools?.refund };
  const config = {
    model,
    hooks: Object.fromEntries(watched),
    hookTimeoutMs: 50,
    tools: { ...tools, refund: own },
  };
  chat = await testAgent(
    { agents: { default: { ...config, ...agent }, clerk: { model } } },
    { model: script, ctx: { userId: 'ada', tenant: 'acme' } },
  );
}

const dataOf = (type) => chat.events.filter((event) => event.type === type).map(({ data }) => data);
const everything = () => JSON.stringify([chat.events, chat.requests, console.warn.mock.calls]);

const FAILURES = [
  ['throws', () => Promise.reject(new Error(`No entry for ${ID}`))],
  ['times out', never],
  ['misspells its verdict', () => ({ denied: 'No.' })],
  ['returns false', () => false],
];

describe('onMessage', () => {
  test('changes what is stored and sent, and gets the context with the page', async () => {
    await chatWith({ onMessage: async ({ content }) => ({ content: mask(content) }) }, ['Noted.']);
    await chat.send(`I am ${ID}.`, { page: { locale: 'fr' } });

    expect(seen).toMatchObject([
      { input: { files: [] }, context: { userId: 'ada', page: { locale: 'fr' } } },
    ]);
    expect(dataOf('MessageReceived')).toMatchObject([{ content: 'I am [ID].', on_message: 'changed' }]);
    expect(everything()).not.toContain(ID);
  });

  test('a blocked message is a completed turn that no model sees, then or later', async () => {
    const onMessage = ({ content }) =>
      content.includes(ID) ? { block: 'Please leave that out.' } : undefined;
    await chatWith({ onMessage }, ['Hello.']);

    expect(await chat.send(`I am ${ID}.`)).toMatchObject({
      state: 'completed',
      response: 'Please leave that out.',
    });
    expect(chat.requests).toEqual([]);
    expect((await chat.send('Hi.')).response).toBe('Hello.');
    expect(dataOf('MessageReceived').map(({ on_message }) => on_message)).toEqual(['blocked', 'passed']);
    expect(everything()).not.toContain(ID);
  });

  test.each(FAILURES)('that %s refuses the message', async (_how, onMessage) => {
    await chatWith({ onMessage }, []);
    await expect(chat.send(`I am ${ID}.`)).rejects.toThrow('The message was not stored');
    expect(dataOf('MessageReceived')).toEqual([]);
    expect(everything()).not.toContain(ID);
  });

  test("a PublicError's words reach the sender", async () => {
    await chatWith({ onMessage: () => Promise.reject(new PublicError('Try at noon.')) }, []);
    await expect(chat.send('Hi.')).rejects.toThrow('Try at noon.');
  });
});

describe('onCall', () => {
  const bind = ({ arguments: args }, { tenant }) => ({ arguments: { ...args, tenant } });
  const gated = { tools: { refund: { approval: true } } };
  const bound = { order: '7', euros: 500, tenant: 'acme' };

  test('changes the arguments once, before the gate, and the model is not shown that', async () => {
    await chatWith({ onCall: bind }, [refund(), 'Done.'], gated);
    const { gates } = await chat.send('Go.');
    expect(gates[0].arguments).toEqual(bound);

    expect((await chat.approve(gates[0].id)).calls).toMatchObject([
      { arguments: bound, status: 'succeeded' },
    ]);
    expect([ran, seen.length, dataOf('GatePaused')[0].on_call]).toEqual([[bound], 1, 'changed']);
    expect(JSON.stringify(chat.requests)).not.toContain('acme');
  });

  test('the rule for approval judges what it gave', async () => {
    const tools = { refund: { approval: ({ tenant }) => tenant === 'acme' } };
    await chatWith({ onCall: bind }, [refund()], { tools });
    expect((await chat.send('Go.')).gates).toHaveLength(1);
  });

  test('an edit at the gate cannot undo it, or get past its denial', async () => {
    const onCall = (call, context) =>
      call.arguments.order === '13' ? { deny: 'Not that.' } : bind(call, context);
    await chatWith({ onCall }, [refund(), 'Done.'], gated);
    const [{ id }] = (await chat.send('Go.')).gates;

    await expect(chat.approve(id, { arguments: { ...bound, tenant: 'other' } })).rejects.toThrow(
      'would change',
    );
    await expect(chat.approve(id, { arguments: { ...bound, order: '13' } })).rejects.toThrow('not permitted');
    await chat.approve(id, { arguments: { ...bound, order: '8' } });
    expect(ran).toEqual([{ ...bound, order: '8' }]);
  });

  test('a denial opens no gate, and the model is told why', async () => {
    await chatWith({ onCall: () => ({ deny: 'Over the limit.' }) }, [refund(), 'Sorry.'], gated);
    expect((await chat.send('Go.')).response).toBe('Sorry.');
    expect(dataOf('ActionFailed')).toMatchObject([{ reason: 'not_permitted', on_call: 'denied' }]);
    expect([ran, chat.requests[1].messages.at(-1).text]).toEqual([
      [],
      expect.stringContaining('Over the limit.'),
    ]);
  });

  test('it decides on a member too, and not on a call that could not run anyway', async () => {
    const onCall = ({ name }) => (name === 'clerk' ? { arguments: { task: 'Be brief.' } } : undefined);
    const calls = [['clerk', { task: 'Go on.' }], ['missing'], ['refund', { order: 7 }]];
    await chatWith({ onCall }, [{ calls }, 'Yes.', 'Done.'], { members: ['clerk'] });
    await chat.send('Go.');
    expect([seen.length, chat.requests[1].messages[0].text]).toEqual([1, 'Be brief.']);
  });

  test.each([
    ...FAILURES,
    ['gives arguments that do not fit', () => ({ arguments: { order: 7 } })],
    [
      'adds one that the schema would drop',
      ({ arguments: args }) => ({ arguments: { ...args, owner: 'ada' } }),
    ],
  ])('that %s lets nothing run', async (_how, onCall) => {
    await chatWith({ onCall }, [refund(), 'Sorry.']);
    expect((await chat.send('Go.')).calls).toMatchObject([{ status: 'failed' }]);
    expect(ran).toEqual([]);
    expect(everything()).not.toContain(ID);
  });
});

describe('onResult', () => {
  const onResult = ({ output }) => ({ output: mask(output) });

  test('changes a result, a long one and an error before the log and the model', async () => {
    const tools = {
      long: { execute: () => ({ text: `${'x'.repeat(100_000)} ${ID}` }) },
      broken: { execute: () => Promise.reject(new PublicError(`${ID} is locked.`)) },
    };
    await chatWith({ onResult }, [{ calls: [...refund().calls, ['long'], ['broken']] }, 'Done.'], { tools });
    const turn = await chat.send('Go.');

    expect(turn.calls).toMatchObject([
      { output: 'Paid to [ID].' },
      { output: expect.stringMatching(/\[ID\]"\}$/) },
      { error: '[ID] is locked.' },
    ]);
    expect(seen.find(({ input }) => input.name === 'refund').input).toEqual({
      name: 'refund',
      arguments: { order: '7', euros: 500 },
      output: `Paid to ${ID}.`,
      isError: false,
    });
    expect(everything()).not.toContain(ID);
  });

  test.each(['client', 'callback'])(
    'and what a %s supplies, once however often that is sent',
    async (wait) => {
      const tools = { ask: wait === 'client' ? { wait } : { wait, execute() {} } };
      await chatWith({ onResult }, [{ calls: [['ask']] }, 'Done.'], { tools });
      const [{ id }] = (await chat.send('Go.')).waiting;
      const answer = async () => (await chat.answer(id, { output: ID })).calls[0].output;
      expect([await answer(), await answer()]).toEqual(['[ID]', '[ID]']);
      expect(seen).toHaveLength(1);
      expect(everything()).not.toContain(ID);
    },
  );

  test('a job that answers after its turn has ended leaves nothing unchecked', async () => {
    await chatWith({ onResult }, [{ calls: [['job']] }], {
      tools: { job: { wait: 'callback', execute() {} } },
    });
    const [{ id }] = (await chat.send('Go.')).waiting;
    await chat.stop();
    await expect(chat.answer(id, { output: ID })).rejects.toThrow('no longer waits');
    expect(dataOf('ActionResultLate')).toHaveLength(1);
    expect(everything()).not.toContain(ID);
  });

  test.each(FAILURES)('that %s withholds the result, and says that the tool ran', async (_how, failing) => {
    await chatWith({ onResult: failing }, [refund(), 'Done.']);
    await chat.send('Go.');
    expect(dataOf('ActionExecuted')).toMatchObject([
      { on_result: 'failed', output: expect.stringContaining('The tool ran') },
    ]);
    expect(everything()).not.toContain(ID);
  });
});

describe('onReply', () => {
  test('changes a remark and the reply, and `output` checks what it gave', async () => {
    const script = [{ text: `Looking up ${ID}.`, calls: [['missing']] }, `{"id":"${ID}"}`];
    await chatWith({ onReply: ({ text }) => ({ text: mask(text) }) }, script, {
      output: z.object({ id: z.string() }),
    });

    expect((await chat.send('Go.')).response).toBe('{"id":"[ID]"}');
    expect(seen.map(({ input }) => input.isFinal)).toEqual([false, true]);
    expect(everything()).not.toContain(ID);
  });

  const onReply = ({ text }) => (text.includes(ID) ? { retry: 'It has an ID.' } : undefined);

  test('a retry tells the model why, runs no call of that reply, and is logged without its text', async () => {
    await chatWith({ onReply }, [{ text: `For ${ID}:`, ...refund() }, 'Done.']);

    expect([(await chat.send('Go.')).response, ran]).toEqual(['Done.', []]);
    expect(chat.requests[1].messages.at(-1).text).toContain('It has an ID.');
    expect(dataOf('StepCompleted')).toMatchObject([
      { on_reply: 'passed', corrected: [{ correction: expect.any(String) }] },
    ]);
    expect(JSON.stringify(chat.events)).not.toContain(ID);
  });

  test('retries are bounded', async () => {
    await chatWith({ onReply }, Array(9).fill(ID));
    await chat.send('Go.');
    expect([dataOf('ThreadFailed')[0].reason, chat.requests.length]).toEqual(['reply_refused', 3]);
    expect(JSON.stringify(chat.events)).not.toContain(ID);
  });

  test.each(FAILURES)('that %s fails the turn, with none of the text', async (_how, failing) => {
    await chatWith({ onReply: failing }, [ID]);
    await chat.send('Go.');
    expect(dataOf('ThreadFailed')[0].reason).toBe('hook_failed');
    expect(everything()).not.toContain(ID);
  });
});

test('an agent with no hooks logs no verdict', async () => {
  await chatWith({}, [refund(), 'Done.']);
  await chat.send('Go.');
  expect(JSON.stringify(chat.events)).not.toMatch(/"on_(message|call|result|reply)"/);
});
