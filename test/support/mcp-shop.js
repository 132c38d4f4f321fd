// One MCP server, built on the official package of the current revision or of the previous one.
// Run as a program, it serves over stdio: `current` speaks only 2026-07-28, `both` the earlier revisions too.
const { setTimeout: sleep } = require('node:timers/promises');
const { z } = require('zod');

const text = (words) => ({ content: [{ type: 'text', text: words }] });

/** `state.added` are more tools, by name. `announce` is for a server whose instances each serve one request. */
function shop(kind, state, announce) {
  const isPrevious = kind === 'previous';
  const { McpServer } = require(
    isPrevious ? '@modelcontextprotocol/sdk/server/mcp.js' : '@modelcontextprotocol/server',
  );
  const server = new McpServer(
    { name: 'shop', version: '1' },
    { instructions: state.instructions, ...(!isPrevious && { cacheHints: state.cacheHints }) },
  );
  const tool = (name, shape, run) => server.registerTool(name, { inputSchema: z.object(shape) }, run);
  const add = (name) => tool(name, {}, () => text(`${name} ran`));

  state.added.forEach(add);
  tool('echo', { words: z.string() }, ({ words }) => text(words));
  tool('unlock', { name: z.string() }, ({ name }) => {
    state.added.push(name);
    if (announce) announce();
    else add(name);
    return text('Unlocked.');
  });
  tool('work', { reports: z.number(), hangs: z.boolean().optional() }, async ({ reports, hangs }, extra) => {
    const { _meta, signal, notify = extra.sendNotification } = extra.mcpReq ?? extra;
    const progressToken = _meta?.progressToken;
    for (let progress = 1; progress <= reports && !signal.aborted; progress++) {
      if (progressToken !== undefined)
        await notify({ method: 'notifications/progress', params: { progressToken, progress } });
      await sleep(25);
    }
    if (hangs) await new Promise(() => {});
    return text('Worked.');
  });
  state.extend?.(server);
  return server;
}

if (require.main === module) {
  const [kind, instructions] = process.argv.slice(2);
  const make = () => shop(kind, { added: [], instructions });
  if (kind === 'previous') {
    const { StdioServerTransport } = require('@modelcontextprotocol/sdk/server/stdio.js');
    void make().connect(new StdioServerTransport());
  } else {
    const { serveStdio } = require('@modelcontextprotocol/server/stdio');
    serveStdio(make, { legacy: kind === 'current' ? 'reject' : 'serve' });
  }
}

module.exports = { shop, text };
