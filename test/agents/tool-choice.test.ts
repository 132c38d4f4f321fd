import { dynamicTool, jsonSchema, tool } from 'ai';
import { createAnthropic } from '@ai-sdk/anthropic';
import { z } from 'zod';
import { testAgent } from '@threadlog/testing';
import { isListed } from '../../libs/runtime/src/core/grants';
import { useOneModel } from '../support/one-model';
import { answerIn } from '../support/provider-streams';

const model = { provider: 'openai', name: 'gpt-5' };
const calls = (...names) => ({ calls: names.map((name) => (Array.isArray(name) ? name : [name])) });
const search = (query) => calls(['search_tools', { query }]);
const named = (names) => Object.fromEntries(names.map((name) => [name, { execute: () => `${name} ran` }]));
const hundreds = (count) => ({
  ...named(Array.from({ length: count }, (_, index) => `crm_field_${index}`)),
  billing_sendInvoice: { description: 'Mails a bill to the customer.', execute: () => 'Sent.' },
  weather: { description: 'The forecast for a city.', execute: () => 'Rain.' },
});

let chat;
afterEach(() => chat?.close());
const chatWith = async (agent, script, ctx) =>
  (chat = await testAgent(
    { agents: { default: { model, ...agent }, clerk: { model } } },
    { model: script, ctx },
  ));
const outcomes = (turn) => turn.calls.map(({ output, error }) => output ?? error);

test.each([
  ['crm_*', 'crm_read', true],
  ['crm_*', 'crm-read', true],
  ['crm_*', 'crm', false],
  ['crm_*', 'my_crm_read', false],
  ['*_read', 'crm_read', true],
  ['c*_*d', 'crm_read', true],
  ['ab*ba', 'aba', false],
  ['crm.read', 'crmxread', false],
  ['*', 'any', true],
  ['crm_*', 'crm_read_*', true],
  ['crm_read', 'crm_*', false],
  [`${'*a'.repeat(60)}b`, 'a'.repeat(128), false],
])('the pattern %s and %s: %s', (pattern, name, matches) => expect(isListed([pattern], name)).toBe(matches));

describe('activeTools', () => {
  const tools = named(['crm_read', 'crm_write', 'refund']);

  test('narrows what is offered and what may run, within a grant, and is logged', async () => {
    const activeTools = async ({ roles }) => (roles.includes('sales') ? ['crm_*', 'clerk'] : []);
    const script = [calls('crm_read', 'crm_write', 'refund'), 'Done.'];
    await chatWith({ tools, activeTools, members: ['clerk'] }, script, { roles: ['sales'] });
    const turn = await chat.send('Go.', { tools: ['*_read', 'refund'] });

    expect(chat.requests[0].tools).toEqual(['crm_read']);
    expect(outcomes(turn)).toEqual([
      'crm_read ran',
      ...Array(2).fill(expect.stringContaining('not permitted')),
    ]);
    expect(turn.events.find(({ type }) => type === 'StepCompleted').data.active_tools).toEqual([
      'crm_*',
      'clerk',
    ]);
  });

  test.each([() => {}, () => 'crm_*', () => Promise.reject(new Error('Down.'))])(
    'that gives no list fails the turn before any model call (%#)',
    async (activeTools) => {
      await chatWith({ tools, activeTools }, []);
      expect((await chat.send('Go.')).error).toContain('activeTools');
    },
  );
});

describe('toolSearch', () => {
  test('offers what was found, in later turns too, beside the search and the members', async () => {
    const script = [
      search('send invoices'),
      calls('billing_sendInvoice'),
      'Sent.',
      search('forecast'),
      'Rain.',
    ];
    await chatWith({ tools: hundreds(400), toolSearch: true, members: ['clerk'] }, script);
    expect(outcomes(await chat.send('Bill them.'))).toEqual([
      expect.stringContaining('Mails a bill'),
      'Sent.',
    ]);
    await chat.send('And the weather?');

    const always = ['search_tools', 'clerk'];
    expect(chat.requests.map(({ tools }) => tools)).toEqual([
      always,
      ...Array(3).fill([...always, 'billing_sendInvoice']),
      [...always, 'billing_sendInvoice', 'weather'],
    ]);
  });

  test('finds only what may run, and is itself within any grant', async () => {
    const activeTools = () => ['crm_field_1*', 'weather'];
    await chatWith({ tools: hundreds(30), toolSearch: true, activeTools }, [
      search('weather invoice crm_field_12 field'),
      'Done.',
    ]);
    await chat.send('Go.', { tools: ['crm_*'] });
    const [, first, ...others] = chat.requests[1].tools;
    expect([first, others.length]).toEqual(['crm_field_12', 7]);
    expect(others.filter((name) => !name.startsWith('crm_field_1'))).toEqual([]);
  });

  test('keeps the latest finds, and takes another name if its own is in use', async () => {
    const searches = Array.from({ length: 100 }, (_, index) => ['search_tools_', { query: String(index) }]);
    const tools = { ...hundreds(200), ...named(['search_tools']) };
    await chatWith({ tools, toolSearch: true, maxParallel: 1 }, [calls(...searches), 'Done.']);
    await chat.send('Go.');
    const { tools: offered } = chat.requests[1];
    expect([offered.length, offered[0], offered.at(-1)]).toEqual([65, 'search_tools_', 'crm_field_99']);
  });
});

describe('on the wire', () => {
  const { provider, play } = useOneModel();
  const at = (name, id, more) => ({
    provider: name,
    name: id,
    apiKey: 'a-key',
    baseURL: provider.url,
    ...more,
  });
  const toolsIn = ({ body }) => body.tools[0].functionDeclarations ?? body.tools;

  test.each([
    ['openai', 'gpt-5', 126, 128],
    ['openai', 'gpt-5', 127, 1],
    ['openai-compatible', 'house-model', 300, 1],
    ['google', 'gemini-3-pro-preview', 300, 302],
    ['google', 'gemini-3-pro-preview', 600, 1],
    ['anthropic', 'claude-sonnet-4-5', 600, 602],
  ])('%s (%s) with two tools more than %i is sent %i, with no setting', async (name, id, count, sent) => {
    provider.respond = ({ api }) => answerIn(api, { blocks: [{ text: 'Fine.' }] });
    const { requests, end } = await play({ model: at(name, id), tools: hundreds(count) });
    expect([toolsIn(requests[0]).length, end.response]).toEqual([sent, 'Fine.']);
  });

  test('what was found keeps within a small limit', async () => {
    const asks = answerIn('chat', { blocks: [{ call: { name: 'search_tools', args: { query: 'field' } } }] });
    const small = at('openai-compatible', 'house-model', { rules: { maxTools: 4 } });
    const { requests } = await play(
      { model: small, tools: hundreds(20) },
      asks,
      answerIn('chat', { blocks: [{ text: 'Fine.' }] }),
    );
    expect(requests.map((request) => toolsIn(request).length)).toEqual([1, 4]);
  });
});

describe("the AI SDK's tools", () => {
  const inputSchema = z.object({ euros: z.number() });

  test('run with its options, and their last value counts', async () => {
    const given = [];
    const tools = {
      pay: tool({
        title: 'Pay',
        description: 'Pays.',
        inputSchema,
        strict: true,
        async *execute({ euros }, { toolCallId, messages, abortSignal, experimental_context }) {
          given.push([toolCallId, messages, abortSignal.aborted, experimental_context.userId]);
          yield 'Paying';
          yield { paid: euros };
        },
      }),
      any: dynamicTool({ inputSchema: jsonSchema({ type: 'object' }), execute: async () => 'Anything.' }),
    };
    await chatWith({ tools }, [calls(['pay', { euros: 5 }], ['pay', { euros: 'all' }], 'any'), 'Done.'], {
      userId: 'ada',
    });

    expect(outcomes(await chat.send('Go.'))).toEqual([
      '{"paid":5}',
      expect.stringContaining('schema'),
      'Anything.',
    ]);
    expect(given).toEqual([['call_1', [{ role: 'user', content: 'Go.' }], false, 'ada']]);
  });

  test('needsApproval opens a gate, and one with no execute waits for the client', async () => {
    const execute = () => 'Paid.';
    const tools = {
      pay: tool({
        inputSchema,
        execute,
        needsApproval: async ({ euros }, { toolCallId }) => toolCallId && euros > 10,
      }),
      wire: { ...tool({ inputSchema, execute }), approvers: ['boss'] },
      ask: tool({ inputSchema }),
    };
    await chatWith({ tools }, [
      calls(...['pay', 'wire', 'ask'].map((name) => [name, { euros: 50 }]), ['pay', { euros: 1 }]),
    ]);
    const turn = await chat.send('Go.');
    expect(turn.gates.map(({ name }) => name).sort()).toEqual(['pay', 'wire']);
    expect([turn.waiting[0].name, turn.calls[3].output]).toEqual(['ask', 'Paid.']);
  });

  test('toModelOutput makes the result', async () => {
    const shaped = (output) =>
      tool({ inputSchema: z.object({}), execute: () => 'Secret.', toModelOutput: () => output });
    const image = { type: 'image-data', mediaType: 'image/png', data: 'AAAA' };
    const tools = {
      a: shaped({ type: 'json', value: { ok: true } }),
      b: shaped({ type: 'content', value: [{ type: 'text', text: 'See:' }, image] }),
      c: shaped({ type: 'error-text', value: 'No.' }),
    };
    await chatWith({ tools }, [calls('a', 'b', 'c'), 'Done.']);
    expect(outcomes(await chat.send('Go.'))).toEqual([
      '{"ok":true}',
      'See:\n[image/png content, kept as file 1]',
      'No.',
    ]);
  });

  test('one that a provider defines is refused by name', async () => {
    const tools = { web: createAnthropic().tools.webSearch_20250305() };
    await expect(chatWith({ tools }, [])).rejects.toThrow(/tools\.web.*its provider defines/);
  });
});

test.each([
  [{ model: undefined }, 'agents.default.model: expected the provider'],
  [{ model: { provider: 'antropic', name: 'claude' } }, 'agents.default.model'],
  [{ fallbackModels: [{ provider: 'openai' }] }, 'fallbackModels.0.name'],
  [
    { model: { provider: 'openai-compatible', name: 'house', baseURL: 'http://127.0.0.1:1' }, budgetUsd: 1 },
    'price',
  ],
  [{ hooks: { onMesage() {} } }, 'onMesage'],
])('testAgent refuses what the engine would, also with a script (%#)', async (agent, message) => {
  await expect(chatWith(agent, ['Hello.'])).rejects.toThrow(message);
});
