import type { z } from 'zod';
import { argumentSchema } from './argument-schema';
import type { Invocation, Tool } from './tool';

/** A tool of the engine's own. It must be safe to run again, and its result is given as JSON. */
export async function ownTool<Schema extends z.ZodType>(
  {
    name,
    description,
    needsApproval = false,
  }: Pick<Tool, 'name' | 'description'> & { needsApproval?: boolean },
  schema: Schema,
  run: (args: z.output<Schema>, invocation: Invocation) => Promise<unknown>,
): Promise<Tool> {
  return {
    name,
    description,
    ...(await argumentSchema(schema)),
    source: { tool_type: 'local' },
    idempotent: true,
    timeoutMs: 60_000,
    needsApproval: () => Promise.resolve(needsApproval),
    execute: async (input, invocation) => JSON.stringify(await run(input as z.output<Schema>, invocation)),
  };
}
