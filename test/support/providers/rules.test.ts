import { answerIn } from './answer-in';
import { FLAVOURS } from './chat';
import { Issued } from './issued';
import { refusalOf } from './refusal-of';
import { responses } from './stream-events';

const OBJECT = { type: 'object', properties: {} };
const holding = (inner) => ({ type: 'object', properties: { a: inner } });
const LOOK = { call: { id: 'c1', name: 'look' } };

const issued = new Issued();
const blocks = [
  { thinking: 'A', signature: 'a' },
  LOOK,
  { text: '\n' },
  { thinking: 'B', signature: 'b' },
  LOOK,
];
issued.remember('anthropic', answerIn('anthropic', { blocks }));
issued.remember('google', answerIn('google', { blocks: [{ ...LOOK, signature: 'g' }] }));
issued.remember(
  'openai',
  responses({ type: 'reasoning', id: 'rs_1', encrypted_content: 'e' }, { type: 'function_call', id: 'fc_1' }),
);

/** One test for a request that passes, and one for each `[wording, change to that request]`. */
function rulesOf(target, good, cases) {
  const verdict = (change) => refusalOf({ url: '/', ...target, body: { ...good, ...change } }, { issued });
  test('takes a good request', () => expect(verdict({})).toBeUndefined());
  for (const [wording, change] of cases) {
    test(`refuses with "${wording}"`, () => expect(JSON.stringify(verdict(change))).toContain(wording));
  }
}

const user = (content = 'Hi') => ({ role: 'user', content });
const assistant = (content, more) => ({ role: 'assistant', content, ...more });
const history = (...messages) => ({ messages });

describe('Anthropic', () => {
  const text = (text) => ({ type: 'text', text });
  const use = (id, input = {}) => ({ type: 'tool_use', id, name: 'look', input });
  const result = (tool_use_id, more) => ({ type: 'tool_result', tool_use_id, content: 'ok', ...more });
  const thought = (thinking, signature) => ({ type: 'thinking', thinking, signature });
  const [a, b] = [thought('A', 'a'), thought('B', 'b')];
  const step = (...blocks) =>
    history(user(), assistant(blocks), user(blocks.filter(({ id }) => id).map(({ id }) => result(id))));
  const tool = (input_schema, name = 'look') => ({ tools: [{ name, input_schema }] });
  const reordered = step(a, b, use('c1'), use('c2'));

  rulesOf(
    { api: 'anthropic' },
    { ...tool(OBJECT), ...step(a, use('c1'), b, use('c2'), text('\\ud83d 😀')) },
    [
      ['no low surrogate', history(user('\ud83d'))],
      ['name: String should match', tool(OBJECT, 'files.read')],
      ['Tool names must be unique', { tools: [...tool(OBJECT).tools, ...tool(OBJECT).tools] }],
      ['type: Field required', tool({})],
      ["Input should be 'object'", tool({ type: 'string' })],
      ['at the top level', tool({ ...OBJECT, anyOf: [] })],
      ['Property keys', tool({ type: 'object', properties: { 'a[]': {} } })],
      ['at least one message', history()],
      ['non-empty content', history(user(), assistant([]), user())],
      ['blocks must be non-empty', step(text(''), use('c1'))],
      ['non-whitespace', step(text('\n\n'), use('c1'))],
      ['id: String should match', step(use('functions.look:0'))],
      ['ids must be unique', step(use('c1'), use('c1'))],
      ['should be an object', step(use('c1', []))],
      [
        'cannot be empty if',
        history(user(), assistant([use('c')]), user([result('c', { is_error: true, content: '' })])),
      ],
      ['immediately after: c', history(user(), assistant([use('c')]), user([text('Hi'), result('c')]))],
      ['unexpected `tool_use_id`', history(user([result('c1')]))],
      ['Invalid `signature`', step(thought('A', 'forged'), use('c1'))],
      ['cannot be modified', reordered],
      ['content.0: `thinking` or', step(thought('Edited', 'a'), use('c1'), b, use('c2'))],
      ['1.content.0: Invalid', history(...reordered.messages, assistant('Done.'), user())],
      ['The final block', step(a, use('c1'), b)],
      ['must start with a thinking block', { ...step(use('c1')), thinking: { type: 'enabled' } }],
      ['trailing whitespace', history(user(), assistant('So '))],
      ['prefill', { ...history(user(), assistant('So')), model: 'claude-opus-4-6' }],
    ],
  );
});

describe('OpenAI Responses', () => {
  const call = (call_id, more) => ({
    type: 'function_call',
    call_id,
    name: 'look',
    arguments: '{}',
    ...more,
  });
  const output = (call_id) => ({ type: 'function_call_output', call_id, output: 'ok' });
  const thought = (encrypted_content) => ({ type: 'reasoning', id: 'rs_1', encrypted_content });
  const after = (...items) => ({ input: [user(), ...items] });
  const tool = (parameters, name = 'look') => ({ tools: [{ type: 'function', name, parameters }] });
  const step = [call('c1', { id: 'fc_1' }), output('c1')];

  rulesOf(
    { api: 'openai' },
    { store: false, ...tool(holding({ type: 'object' })), ...after(thought('e'), ...step) },
    [
      ["tools[0].name': string does not match", tool(OBJECT, 'files.read')],
      ["tools[0].name': string too long", tool(OBJECT, 'a'.repeat(65))],
      ['must be a JSON Schema of', tool({ anyOf: [] })],
      ['at the top level', tool({ ...OBJECT, not: {} })],
      ['missing properties', tool({ type: 'object' })],
      ["('properties', 'a'), array schema missing items", tool(holding({ type: 'array' }))],
      ["call_id': string too long", after(call('c'.repeat(65)), output('c'.repeat(65)))],
      ["input[1].name': string does not match", after(call('c1', { name: 'a b' }), output('c1'))],
      ['No tool output', after(call('c1'))],
      ['No tool call', after(output('c1'))],
      ['not persisted', after(thought(null), ...step)],
      ['could not be verified', after(thought('forged'), ...step)],
      ['required following item', after(thought('e'), user())],
      ["required 'reasoning' item", after(...step)],
    ],
  );
});

describe('Gemini', () => {
  const asks = { role: 'user', parts: [{ text: 'Hi' }] };
  const model = (...parts) => ({ role: 'model', parts });
  const call = (thoughtSignature) => ({ functionCall: { name: 'look' }, thoughtSignature });
  const result = (response = {}) => ({
    role: 'user',
    parts: [{ functionResponse: { name: 'look', response } }],
  });
  const after = (...contents) => ({ contents: [asks, ...contents] });
  const tool = (fields) => ({ tools: [{ functionDeclarations: [{ name: 'files.read', ...fields }] }] });
  const unsignedTurn = [model(call()), result(), asks];
  const skipped = call('skip_thought_signature_validator');
  const good = after(...unsignedTurn, model(call('g')), result(), model(skipped), result());

  rulesOf(
    { api: 'google', url: '/models/gemini-3-pro:generateContent' },
    { ...tool({ parameters: OBJECT }), ...good },
    [
      ['Invalid function name', tool({ name: '1st' })],
      ['Cannot find field', tool({ parameters: holding({ $ref: '#/properties/b' }) })],
      ['cannot start list', tool({ parameters: holding({ type: 'array', items: [{}] }) })],
      ['items: missing field', tool({ parameters: holding({ type: 'array' }) })],
      ['only allowed for OBJECT', tool({ parameters: { ...OBJECT, anyOf: [{ required: ['a'] }] } })],
      ['property is not defined', tool({ parameters: { ...OBJECT, required: ['a'] } })],
      ['undefined schema at properties.a', tool({ parametersJsonSchema: holding({ $ref: '#/$defs/b' }) })],
      ['contents is not specified', { contents: [] }],
      ['parts must not be empty', after(model(), asks)],
      ['one initialized field', after(model({}), asks)],
      ['must have a text parameter', after(model({ text: '' }), asks)],
      ['function call turn comes', after(model({ text: 'So' }), model(call('g')), result())],
      ['function response turn comes', after(result())],
      ['number of function response parts', after(model(call('g'), call()), result())],
      ['Corrupted thought signature', after(model(call('forged')), result())],
      ['missing a thought_signature', after(model(call()), result())],
      ['The referenced name', after(model(call('g')), result({ content: { $ref: '#/a' } }))],
    ],
  );
});

describe('Chat Completions', () => {
  const step = ({ id = 'abcdefghi', name = 'look', args = '{}', ...more } = {}) => [
    assistant(null, { tool_calls: [{ id, function: { name, arguments: args } }], ...more }),
    { role: 'tool', tool_call_id: id, content: 'ok' },
  ];
  const after = (...messages) => history({ role: 'system', content: 'Help.' }, user(), ...messages);
  const tool = (parameters, name = 'look') => ({
    tools: [{ type: 'function', function: { name, parameters } }],
  });
  const reasoned = after(...step({ reasoning_content: ' ' }));
  const emptyReply = after(assistant(''), user());

  const refused = {
    generic: [
      ['string too long', tool(OBJECT, 'a'.repeat(65))],
      ['does not match pattern', tool(OBJECT, 'files.read')],
      ['tool_calls[0].function.name', after(...step({ name: 'a b' }))],
      ['did not have response messages', after(step()[0], user())],
      ['must be a response to', after(step()[1])],
      ['Expecting value', after(...step({ args: '{"a":' }))],
      ['content or tool_calls must be set', emptyReply],
    ],
    openai: [
      ['array too long', { tools: Array(129).fill(tool(OBJECT).tools[0]) }],
      ['maximum length 40', after(...step({ id: 'c'.repeat(41) }))],
      ['missing properties', tool({ type: 'object' })],
    ],
    mistral: [
      ['extra_forbidden', reasoned],
      ['max_completion_tokens', { max_completion_tokens: 1 }],
      ['length of 9', after(...step({ id: 'call_1' }))],
      ["'user' after role 'tool'", after(...step(), user())],
      ['Expected last role', after(assistant('So'))],
      ['Not the same number', after(step()[0], user())],
      ['but not none', emptyReply],
      ['Function name was', tool(OBJECT, 'files.read')],
    ],
    gemma: [
      ['must alternate', after(user())],
      ['roles must alternate', after(...step(), user())],
    ],
    deepseek: [['must be passed back', after(...step())]],
    groq: [["property 'reasoning_content' is unsupported", reasoned]],
    cerebras: [['wrong_api_format', reasoned]],
    openrouter: [
      ['Provider returned error', after(step()[1])],
      ["after role 'tool'", { model: 'mistralai/devstral', ...after(...step(), user()) }],
      ['tool_use.id', { model: 'anthropic/claude', ...after(...step({ id: 'look:0' })) }],
      ['missing properties', { model: 'openai/gpt-5', ...tool({ type: 'object' }) }],
    ],
    gemini: [
      ['missing a thought_signature', { model: 'gemini-3-pro' }],
      ['function call turn comes', after(assistant('So'), ...step())],
    ],
    moonshot: [
      ['reasoning_content is missing', after(...step({ reasoning_content: '' }))],
      ['must not be empty', emptyReply],
      ['must start with a letter', tool(OBJECT, '1st')],
      ['type is required', tool({})],
      ['when using anyOf', tool({ ...OBJECT, anyOf: [OBJECT] })],
      ['references must start', tool(holding({ $ref: '#/properties/b' }))],
      ['must be an object', tool(holding(true))],
    ],
  };

  describe.each(Object.keys(FLAVOURS))('%s', (flavour) => {
    const needsReasoning = flavour === 'deepseek' || flavour === 'moonshot';
    const good = { model: 'any', ...tool(OBJECT), ...(needsReasoning ? reasoned : after(...step())) };
    rulesOf({ api: 'chat', flavour }, good, refused[flavour]);
  });
});
