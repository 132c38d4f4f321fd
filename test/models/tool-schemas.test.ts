import { behindProxy, everyServer, SERVERS, useModels } from '../support/models';
import { answerIn } from '../support/provider-streams';

const [text, number] = [{ type: 'string' }, { type: 'number' }];
const object = (properties, more) => ({ type: 'object', properties, ...more });
const LONG_NAME = 'n'.repeat(65);

/** Each level refers twice to the next, so written out it has 2^30 parts. */
const doubling = Object.fromEntries(
  Array.from({ length: 30 }, (_, level) => {
    const next = level === 29 ? text : { $ref: `#/$defs/level${level + 1}` };
    return [`level${level}`, object({ left: next, right: next })];
  }),
);

const SCHEMAS = {
  either: {
    anyOf: [object({ id: number }, { required: ['id'] }), object({ email: text }, { required: ['email'] })],
  },
  tagged: {
    type: 'object',
    oneOf: ['a', 'b'].map((kind) => object({ kind: { const: kind } }, { required: ['kind'] })),
  },
  both: {
    allOf: [object({ a: text }, { required: ['a'] }), { $ref: '#/definitions/b' }],
    definitions: { b: object({ b: text }) },
  },
  referred: { $ref: '#/definitions/Input', definitions: { Input: object({ a: text }) } },
  bare: { type: 'object' },
  empty: {},
  negated: object({ a: text }, { not: { required: ['b'] } }),
  sibling: object({ from: object({ city: text }), to: { $ref: '#/properties/from' } }),
  escaped: object({ 'a/b c': text, again: { $ref: '#/properties/a~1b%20c' } }),
  recursive: object({ name: text, children: { type: 'array', items: { $ref: '#' } } }),
  doubling: object({ tree: { $ref: '#/$defs/level0' } }, { $defs: doubling }),
  lists: object({
    any: { type: 'array' },
    pair: { type: 'array', items: [text, number] },
    maybe: { type: ['array', 'null'] },
  }),
  unions: object({
    some: { type: ['array', 'object', 'string'], properties: { a: text }, required: ['a'] },
    anything: true,
  }),
  values: object({
    mixed: { enum: ['a', 1, null] },
    shaped: { const: { a: 1 } },
    halves: { type: 'integer', enum: [1, 1.5] },
  }),
  loose: object({ untyped: { properties: { a: text }, required: ['a', 'b'] } }, { required: ['undeclared'] }),
  branches: object({
    contact: object({ a: text, b: text }, { anyOf: [{ required: ['a'] }, { required: ['b'] }] }),
  }),
  nullable: object({
    a: { anyOf: [text, { type: 'null' }], properties: { b: text } },
    c: { properties: {}, const: 'x' },
  }),
  odata: object(
    { $filter: text, 'page[size]': number },
    { required: ['$filter'], additionalProperties: false },
  ),
  plain: object(
    { order: { type: 'string', description: 'Its number' } },
    { required: ['order'], additionalProperties: false },
  ),
  [LONG_NAME]: object({}),
  '2fa.check': object({}),
};

const { provider, play } = useModels(
  (url) => `
    const tools = Object.fromEntries(Object.entries(${JSON.stringify(SCHEMAS)}).map(([name, parameters]) =>
      [name, { description: name, parameters, execute: (args) => args }]));
    const models = ${JSON.stringify(everyServer(url))};
    const agents = Object.fromEntries(Object.entries(models).map(([name, model]) => [name, { model, tools, maxRetries: 0 }]));
    export default { agents: { ...agents, shaped: { model: models.google, output: ${JSON.stringify(SCHEMAS.sibling)} } } };`,
  behindProxy,
);

function offered({ body }, description) {
  const tools = body.tools[0].functionDeclarations ?? body.tools.map((tool) => tool.function ?? tool);
  const { name, parameters, input_schema } = tools.find((tool) => tool.description === description);
  return { name, schema: parameters ?? input_schema };
}

/** The model makes these calls, each given the request that offered the tools, and then ends. */
function calling(...calls) {
  provider.respond = (request) => {
    const blocks = calls.splice(0).map((call) => ({ call: call(request) }));
    return answerIn(request.api, { blocks: blocks.length > 0 ? blocks : [{ text: 'Done.' }] });
  };
}

test.each(SERVERS)(
  '%s takes every tool, and its arguments are still checked against the original',
  async (agent) => {
    const named = (tool, args) => (request) => ({ name: offered(request, tool).name, args });
    calling(
      named(LONG_NAME, {}),
      named('2fa.check', {}),
      named('either', { id: 7 }),
      named('either', {}),
      named('sibling', { to: { city: 7 } }),
    );
    const { turn, refusals, failure, dataOf } = await play(agent);
    expect([failure, ...refusals.map(({ body }) => body)]).toEqual([undefined]);
    expect(turn.tool_calls.map(({ name, has_error }) => [name, has_error])).toEqual([
      [LONG_NAME, false],
      ['2fa.check', false],
      ['either', false],
      ['either', true],
      ['sibling', true],
    ]);
    expect(dataOf('ActionFailed').map(({ reason }) => reason)).toEqual([
      'invalid_arguments',
      'invalid_arguments',
    ]);
  },
);

test('the model is still told what the schemas said, and an ordinary one is sent as it is', async () => {
  calling();
  const sent = async (agent) => (await play(agent)).requests[0];
  const [anthropic, google] = [await sent('anthropic'), await sent('google')];
  expect(offered(anthropic, 'plain').schema).toEqual(SCHEMAS.plain);
  expect(offered(anthropic, 'either').schema).toEqual(
    object({ id: number, email: text }, { description: 'Give id, or email.' }),
  );
  expect(offered(anthropic, 'tagged').schema).toMatchObject(
    object({ kind: { anyOf: [{ const: 'a' }, { const: 'b' }] } }, { required: ['kind'] }),
  );
  expect(offered(anthropic, 'both').schema).toMatchObject(object({ a: text, b: text }, { required: ['a'] }));
  expect(offered(anthropic, 'referred').schema.properties).toEqual({ a: text });
  expect(offered(google, 'sibling').schema.properties.to).toEqual(object({ city: text }));
  expect(offered(google, 'escaped').schema.properties.again).toEqual(text);
  expect(offered(google, 'values').schema.properties.mixed.description).toBe('One of: ["a",1,null].');
});

test('a parameter whose name Anthropic refuses reaches the tool under its own', async () => {
  calling((request) => {
    const [filter, size] = Object.keys(offered(request, 'odata').schema.properties);
    return { name: 'odata', args: { [filter]: 'open', [size]: 5 } };
  });
  const { dataOf } = await play('anthropic');
  expect(JSON.parse(dataOf('ActionExecuted')[0].output)).toEqual({ $filter: 'open', 'page[size]': 5 });
});

test("an agent's output schema is adapted too", async () => {
  const { turn } = await play('shaped', {
    answers: [answerIn('google', { blocks: [{ text: '{"to":{"city":"Oslo"}}' }] })],
  });
  expect(turn.response).toBe('{"to":{"city":"Oslo"}}');
});
