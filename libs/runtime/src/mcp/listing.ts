import type { JSONSchema7 } from '@ai-sdk/provider';
import { z } from 'zod';
import { isObject } from '@threadlog/turn';
import type { CheckedMcpServer } from './options';
import { mirroredParameters } from './param-headers';
import type { MirroredParameter } from './param-headers';

export interface ListedTool {
  name: string;
  description: string;
  inputSchema: JSONSchema7;
  mirrored: readonly MirroredParameter[];
}

/** One place in a server's list: a tool, or why it cannot be offered. */
export type ListEntry = ListedTool | { name?: string; problem: string };

type Choice = Pick<CheckedMcpServer, 'include' | 'exclude' | 'tools'>;

/** Only what is used is checked, so a fault in another field, such as `outputSchema`, does not cost the tool. */
const listedTool = z.object(
  {
    name: z.string('it has no name').regex(/\S/, 'its name is empty'),
    description: z.string().catch(''),
    inputSchema: z.looseObject(
      {
        type: z.literal('object', 'its inputSchema lacks "type": "object"'),
        properties: z.looseObject({}, 'the "properties" of its inputSchema are not an object').nullish(),
        required: z
          .custom(
            (names) => Array.isArray(names) && names.every((name) => typeof name === 'string'),
            'the "required" of its inputSchema is not a list of names',
          )
          .nullish(),
      },
      'it has no inputSchema',
    ),
  },
  'it is not an object',
);

const needsTask = z.object({ execution: z.object({ taskSupport: z.literal('required') }) });
/** A tool of an MCP App may be meant for the app's own buttons alone. */
const isHiddenFromModels = z.object({
  _meta: z.object({
    ui: z.object({ visibility: z.array(z.unknown()).refine((to) => !to.includes('model')) }),
  }),
});

export function readList(
  entries: readonly unknown[],
  { mirrorsParameters }: { mirrorsParameters: boolean },
): ListEntry[] {
  const taken = new Set<string>();
  return entries.map((entry) => {
    const { data, error } = listedTool.safeParse(entry);
    if (!data) return { name: nameOf(entry), problem: error.issues[0]?.message ?? 'it is malformed' };
    if (taken.has(data.name)) return { name: data.name, problem: 'an earlier tool has the same name' };
    taken.add(data.name);
    const leftOut = (problem: string) => ({ name: data.name, problem });
    if (needsTask.safeParse(entry).success) return leftOut('it can only be run as a task');
    if (isHiddenFromModels.safeParse(entry).success)
      return leftOut('its visibility does not include "model"');
    const mirrored = mirrorsParameters ? mirroredParameters(data.inputSchema) : [];
    if (!mirrored) return leftOut('an "x-mcp-header" in its inputSchema is not valid');
    // Some servers write null for an empty map or list, which no schema allows.
    if (data.inputSchema.properties === null) delete data.inputSchema.properties;
    if (data.inputSchema.required === null) delete data.inputSchema.required;
    return { ...data, inputSchema: data.inputSchema as JSONSchema7, mirrored };
  });
}

function nameOf(entry: unknown): string | undefined {
  return isObject(entry) && typeof entry.name === 'string' && entry.name !== '' ? entry.name : undefined;
}

function isChosen({ name = '' }: ListEntry, { include, exclude }: Choice): boolean {
  return (include?.includes(name) ?? true) && !exclude.includes(name);
}

export function chosenTools(list: readonly ListEntry[], choice: Choice): ListedTool[] {
  return list.flatMap((entry) => ('problem' in entry || !isChosen(entry, choice) ? [] : entry));
}

export function warningsAbout(server: string, list: readonly ListEntry[], choice: Choice): string[] {
  const leftOut = list.flatMap((entry, index) => {
    if (!('problem' in entry) || !isChosen(entry, choice)) return [];
    const tool = entry.name === undefined ? `Tool ${index + 1}` : `The tool ${JSON.stringify(entry.name)}`;
    return `${tool} of the MCP server "${server}" is left out: ${entry.problem}.`;
  });
  // A misspelt name would leave a tool without its approval, or offer one that was meant to be excluded.
  const named = { include: choice.include ?? [], exclude: choice.exclude, tools: Object.keys(choice.tools) };
  const unknown = Object.entries(named).flatMap(([option, names]) =>
    names
      .filter((name) => !list.some((entry) => entry.name === name))
      .map((name) => `mcpServers.${server}.${option} names "${name}", which the server does not list.`),
  );
  return [...leftOut, ...unknown];
}
