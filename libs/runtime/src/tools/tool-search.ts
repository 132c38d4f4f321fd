// With hundreds of tools, a request has a search for them, and those that were found.
import { countBy, uniq } from 'es-toolkit/array';
import { once } from 'es-toolkit/function';
import { words } from 'es-toolkit/string';
import MiniSearch from 'minisearch';
import { firstBytes } from '@threadlog/events';
import { fromJsonSchema } from './argument-schema';
import type { Tool } from './tool';

const MOST_FOUND = 8;
const MOST_GROUPS = 40;
const LONGEST_DESCRIPTION = 300;
/** A server's description may be of any length, and what matters comes first. */
const LONGEST_INDEXED = 2000;

const querySchema = once(() =>
  fromJsonSchema({
    type: 'object',
    properties: {
      query: {
        type: 'string',
        maxLength: 300,
        description: 'A few words for what the tool does, or its name.',
      },
    },
    required: ['query'],
  }),
);

/** `found` are names, oldest first. `most` is what the provider takes. */
export function toolsToOffer(tools: readonly Tool[], found: readonly string[], most: number): Tool[] {
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  const search = searchTool(tools);
  const ofSearches = found.flatMap((name) => byName.get(name) ?? []).slice(-(most - 1));
  // The model would not think of searching for a member, a handoff or a question to the user.
  const standing = tools.filter(
    ({ execute, wait, handoff }) => !execute || handoff || wait?.kind === 'client',
  );
  return uniq([search, ...standing.slice(0, most - 1 - ofSearches.length), ...ofSearches]);
}

export function searchTool(tools: readonly Tool[], name = freeName(tools)): Tool {
  return {
    name,
    description:
      `Finds tools among the ${tools.length} that you have, most of which are not listed. Those that it finds can be ` +
      `called from your next step on. Search before you say that you cannot do something.${groupsOf(tools)}`,
    ...querySchema(),
    source: { tool_type: 'local' },
    isSearch: true,
    idempotent: true,
    timeoutMs: 60_000,
    needsApproval: () => Promise.resolve(false),
    execute: (input) => Promise.resolve(find(tools, (input as { query: string }).query)),
  };
}

function freeName(tools: readonly Tool[]): string {
  let name = 'search_tools';
  while (tools.some((tool) => tool.name === name)) name = `${name}_`;
  return name;
}

function groupsOf(tools: readonly Tool[]): string {
  const counts = countBy(tools, ({ name, source }) => source?.server_name ?? words(name)[0] ?? name);
  const largest = Object.entries(counts)
    .filter(([, count]) => count > 1)
    .sort(([, one], [, other]) => other - one)
    .slice(0, MOST_GROUPS);
  return largest.length > 0 ? ` Their groups: ${largest.map(([group]) => group).join(', ')}.` : '';
}

function find(tools: readonly Tool[], query: string) {
  const index = new MiniSearch({ fields: ['name', 'description', 'details'], tokenize: words });
  index.addAll(
    tools.map(({ name, description, source, inputSchema }, id) => ({
      id,
      name,
      description: description.slice(0, LONGEST_INDEXED),
      details: [source?.server_name, ...Object.keys(inputSchema.properties ?? {})].join(' '),
    })),
  );
  // Loosely enough for "invoices" to find "invoice", but not for a number to find its neighbour.
  const isWord = (term: string) => /^\D{4,}$/.test(term);
  const hits = index.search(query, {
    boost: { name: 3 },
    prefix: isWord,
    fuzzy: (term) => isWord(term) && 0.2,
  });
  const named = new Set(query.split(/[\s,]+/));
  const found = uniq([
    ...tools.filter(({ name }) => named.has(name)),
    ...hits.flatMap(({ id }) => tools[id as number] ?? []),
  ]).slice(0, MOST_FOUND);
  const lines = found.map(
    ({ name, description }) => `- ${name}: ${firstBytes(description, LONGEST_DESCRIPTION)}`,
  );
  return {
    text: found.length > 0 ? `You can now call:\n${lines.join('\n')}` : 'No tool matches. Try other words.',
    foundTools: found.map(({ name }) => name),
  };
}
