// An MCP server over stdio that says what a server built on an SDK would refuse to say.
// Its argument is a JSON file with the pages of its list; without it there is one tool, `reply`.
// A call's `reply` is the JSON text of its result.
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const [pagesFile] = process.argv.slice(2);
const REPLY = { name: 'reply', inputSchema: { type: 'object', properties: { reply: { type: 'string' } } } };

const RESULTS = {
  initialize: ({ protocolVersion }) =>
    JSON.stringify({
      protocolVersion,
      capabilities: { tools: { listChanged: true } },
      serverInfo: { name: 'odd', version: '1' },
    }),
  'tools/list'({ cursor = '0' } = {}) {
    const pages = pagesFile ? JSON.parse(readFileSync(pagesFile, 'utf8')) : [[REPLY]];
    const next = Number(cursor) + 1;
    return JSON.stringify({
      tools: pages[cursor],
      nextCursor: next < pages.length ? String(next) : undefined,
    });
  },
  'tools/call'({ name, arguments: { reply } }) {
    if (name === 'announce') console.log('{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}');
    return reply ?? JSON.stringify({ content: [{ type: 'text', text: `${name} ran` }] });
  },
};

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined)
    console.log(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${RESULTS[method](params)}}`);
}
