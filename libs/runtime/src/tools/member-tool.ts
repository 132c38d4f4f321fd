import { fromJsonSchema } from './argument-schema';
import type { Tool } from './tool';

/** A member as its parent's model sees it. It has no `execute`, since the engine runs it in the same log. */
export function memberTool(name: string, description = `Gives a task to the agent "${name}".`): Tool {
  return {
    name,
    description,
    ...fromJsonSchema({
      type: 'object',
      properties: {
        task: {
          type: 'string',
          minLength: 1,
          description: 'What to do, with all that is needed for it: the agent sees nothing else.',
        },
      },
      required: ['task'],
    }),
    idempotent: false,
    timeoutMs: Infinity,
    needsApproval: () => Promise.resolve(false),
  };
}
