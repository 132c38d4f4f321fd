import { messageOf } from '@threadlog/service';
import type { CheckedTool } from '../config/schema';
import { argumentSchema } from './argument-schema';
import { gatePolicy } from './gate-policy';
import type { Tool } from './tool';

type Arguments = Record<string, unknown>;

export async function localTool(name: string, config: CheckedTool): Promise<Tool> {
  const { description, idempotent, timeoutMs, execute } = config;
  return {
    name,
    description,
    idempotent,
    timeoutMs,
    source: { tool_type: 'local' },
    ...(await argumentSchema(config.parameters)),
    ...gatePolicy(config),
    execute: async (input, { context }) => asText(await execute(input as Arguments, context)),
  };
}

function asText(result: unknown): string {
  if (typeof result === 'string') return result;
  try {
    return JSON.stringify(result) ?? 'null';
  } catch (error) {
    throw new Error(`The tool ran, but its result cannot be written as JSON: ${messageOf(error)}`, {
      cause: error,
    });
  }
}
