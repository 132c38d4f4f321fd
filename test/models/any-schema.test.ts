import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { behindProxy, everyServer, SERVERS, useModels } from '../support/models';
import { answerIn } from '../support/provider-streams';

const SEED = Number(process.env.SEED ?? 14);
const some = (keywords) => fc.record(keywords, { requiredKeys: [] });
const name = fc.constantFrom('a', 'b', '$c');

/** Valid schemas of every draft, and the mistakes that servers make. */
const { schema } = fc.letrec((tie) => {
  const list = fc.array(tie('schema'), { maxLength: 2 });
  const byName = fc.dictionary(name, tie('schema'), { maxKeys: 2 });
  const type = fc.constantFrom(
    'string',
    'integer',
    'array',
    'object',
    'null',
    ['array', 'null'],
    ['object', 'array'],
    'str',
    [],
  );
  const required = fc.constantFrom(['a'], ['a', 'z'], true, 'a');
  const reference = fc.constantFrom(
    '#',
    '#/properties/a',
    '#/definitions/a',
    '#/$defs/b',
    '#/nowhere',
    'other.json',
    '#anchor',
  );
  const leaf = fc.oneof(
    fc.boolean(),
    fc.record({ $ref: reference }),
    some({
      type,
      enum: fc.constantFrom(['x'], [1, 'x'], [null], [], [{}], [true, null]),
      description: fc.constantFrom('It.', null),
    }),
    some({ type, const: fc.constantFrom('x', 1, null, []), exclusiveMinimum: fc.constantFrom(true, 0) }),
  );
  return {
    schema: fc.oneof(
      { maxDepth: 3 },
      leaf,
      some({ type, properties: byName, required, additionalProperties: tie('schema') }),
      some({ type, items: fc.oneof(tie('schema'), list), prefixItems: list }),
      some({ type, anyOf: list, oneOf: fc.oneof(list, leaf), allOf: list, properties: byName, required }),
    ),
  };
});
const named = fc.dictionary(name, schema, { maxKeys: 3 });
const root = some({
  properties: named,
  definitions: named,
  $defs: named,
  anyOf: fc.array(schema, { maxLength: 2 }),
});
const tools = fc
  .sample(root, { seed: SEED, numRuns: 120 })
  .map((one, index) => ({ name: `tool_${index}`, inputSchema: { ...one, type: 'object' } }));

const { provider, stack, play } = useModels((url) => {
  const listed = join(stack.dir, 'tools.json');
  writeFileSync(listed, JSON.stringify([tools]));
  const mcpServers = {
    any: { command: process.execPath, args: [join(__dirname, '../support/odd-mcp-server.mjs'), listed] },
  };
  const agents = Object.entries(everyServer(url)).map(([agent, model]) => [
    agent,
    { model, mcpServers, maxRetries: 0 },
  ]);
  return `export default ${JSON.stringify({ agents: Object.fromEntries(agents) })}`;
}, behindProxy);

test.each(SERVERS)("%s takes whatever schemas an MCP server's tools have", async (agent) => {
  provider.respond = ({ api }) => answerIn(api, { blocks: [{ text: 'Fine.' }] });
  const { turn, failure, requests } = await play(agent);
  expect([failure?.error, turn.response]).toEqual([undefined, 'Fine.']);
  const [{ body }] = requests;
  expect(body.tools[0].functionDeclarations ?? body.tools).toHaveLength(tools.length);
});
