import type { JSONSchema7 } from '@ai-sdk/provider';
import { LRUCache } from 'lru-cache';
import type { ThreadContext } from '@threadlog/sdk';
import type { CheckedMcpServer } from './options';
import { fromJsonSchema } from '../tools/argument-schema';
import { gatePolicy } from '../tools/gate-policy';
import type { Tool } from '../tools/tool';
import { chosenTools } from './listing';
import type { ListedTool, ListEntry } from './listing';
import type { ServerFor } from './servers';

type Tools = ReadonlyMap<string, Tool>;

interface UsedServer {
  name: string;
  serverFor: ServerFor;
  options: CheckedMcpServer;
}

/** Gives an agent's own tools together with those that its servers list now. */
export function withMcpTools(own: Tools, servers: UsedServer[]): (context: ThreadContext) => Promise<Tools> {
  if (servers.length === 0) return () => Promise.resolve(own);
  let last: { lists: (readonly ListEntry[])[]; tools: Tools } | undefined;
  return async (context) => {
    const lists = await Promise.all(servers.map(({ serverFor }) => serverFor(context).tools()));
    if (!last?.lists.every((list, index) => list === lists[index])) {
      last = {
        lists,
        tools: combine(
          own,
          servers.map((used, index) => ({ ...used, list: chosenTools(lists[index] ?? [], used.options) })),
        ),
      };
    }
    return last.tools;
  };
}

function combine(own: Tools, servers: (UsedServer & { list: readonly ListedTool[] })[]): Tools {
  const names = [...own.keys(), ...servers.flatMap(({ list }) => list.map(({ name }) => name))];
  const tools = new Map(own);
  for (const { list, ...server } of servers) {
    for (const listed of list) {
      let { name } = listed;
      if (names.indexOf(name) !== names.lastIndexOf(name)) {
        while (names.includes(name) || tools.has(name)) name = `${server.name}_${name}`;
      }
      tools.set(name, mcpTool(name, listed, server));
    }
  }
  return tools;
}

/** A server's own hints about its tools are not trusted: only the config waives a gate or allows a second run. */
function mcpTool(name: string, listed: ListedTool, server: UsedServer): Tool {
  const { options, serverFor } = server;
  const given = options.tools[listed.name];
  const { description, inputSchema } = listed;
  return {
    name,
    description,
    inputSchema,
    source: { tool_type: 'mcp', server_name: server.name },
    version: given?.version ?? options.version,
    idempotent: given?.idempotent ?? options.idempotent,
    polled: given?.polled ?? options.polled,
    timeoutMs: given?.timeoutMs ?? options.timeoutMs,
    check: (args) => checks.memo(JSON.stringify(inputSchema))(args),
    ...gatePolicy(given, options),
    execute: (input, { context }) =>
      serverFor(context).call(listed.name, input as Record<string, unknown>, context.signal),
  };
}

/** By the schema's text. Each user's session lists the same tools anew, and Ajv keeps whatever it has compiled. */
const checks = new LRUCache<string, Tool['check']>({
  max: 10_000,
  memoMethod: (schema) => checkOf(JSON.parse(schema) as JSONSchema7),
});

function checkOf(schema: JSONSchema7): Tool['check'] {
  try {
    return fromJsonSchema(schema).check;
  } catch {
    // A schema that does not compile here is left to its server to enforce.
    return (value) => Promise.resolve({ value });
  }
}
