import type { JSONSchema7 } from '@ai-sdk/provider';
import { LRUCache } from 'lru-cache';
import type { ThreadContext } from '@threadlog/sdk';
import type { CheckedMcpServer } from './options';
import { fromJsonSchema } from '../tools/argument-schema';
import { gatePolicy } from '../tools/gate-policy';
import type { Tool } from '../tools/tool';
import { chosenTools } from './listing';
import type { ListedTool } from './listing';
import { offeredNames } from './names';
import type { Offer } from './offer-cache';
import type { ServerFor } from './servers';

type Tools = ReadonlyMap<string, Tool>;

export interface UsedServer {
  name: string;
  serverFor: ServerFor;
  options: CheckedMcpServer;
}

/** An optional server that has never answered has none. */
export function offersOf(
  servers: readonly UsedServer[],
  context: ThreadContext,
): Promise<(Offer | undefined)[]> {
  return Promise.all(
    servers.map(({ serverFor, options }) => {
      const { offer } = serverFor(context);
      return options.optional ? offer.optional() : offer.required();
    }),
  );
}

/** Gives an agent's own tools together with those that its servers list now. */
export function withMcpTools(own: Tools, servers: UsedServer[]): (context: ThreadContext) => Promise<Tools> {
  if (servers.length === 0) return () => Promise.resolve(own);
  let last: { offers: (Offer | undefined)[]; tools: Tools } | undefined;
  return async (context) => {
    const offers = await offersOf(servers, context);
    if (!last?.offers.every((offer, index) => offer === offers[index]))
      last = { offers, tools: combine(own, servers, offers) };
    return last.tools;
  };
}

function combine(own: Tools, servers: UsedServer[], offers: (Offer | undefined)[]): Tools {
  const lists = servers.map((server, index) => ({
    server,
    list: chosenTools(offers[index]?.list ?? [], server.options),
  }));
  const names = offeredNames(
    [...own.keys()],
    lists.map(({ server: { name, options }, list }) => ({
      name,
      isOptional: options.optional,
      tools: list.map((listed) => listed.name),
    })),
  );
  const tools = new Map(own);
  for (const [index, { server, list }] of lists.entries()) {
    for (const [position, listed] of list.entries()) {
      const name = names[index]?.[position];
      if (name !== undefined) tools.set(name, mcpTool(name, listed, server));
    }
  }
  return tools;
}

/** A server's own hints about its tools are not trusted: only the config waives a gate, or allows a second run or one in a replay. */
function mcpTool(name: string, listed: ListedTool, server: UsedServer): Tool {
  const { options, serverFor } = server;
  const given = options.tools[listed.name];
  const { description, inputSchema } = listed;
  const timeoutMs = given?.timeoutMs ?? options.timeoutMs;
  return {
    name,
    description,
    inputSchema,
    source: { tool_type: 'mcp', server_name: server.name },
    version: given?.version ?? options.version,
    idempotent: given?.idempotent ?? options.idempotent,
    readOnly: given?.readOnly,
    polled: given?.polled ?? options.polled,
    timeoutMs,
    maxTimeoutMs: Math.max(timeoutMs, given?.maxTimeoutMs ?? options.maxTimeoutMs),
    check: (args) => checks.memo(JSON.stringify(inputSchema))(args),
    ...gatePolicy(given, options),
    execute: (input, { context }) => {
      const args = input as Record<string, unknown>;
      const { signal, progress: onProgress } = context;
      return serverFor(context).call({ name: listed.name, args, signal, onProgress });
    },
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
