import { messageOf } from '@threadlog/service';
import { outputText } from '@threadlog/turn';
import type { CheckedTool } from '../config/schema';
import { argumentSchema } from './argument-schema';
import { answeredByClient, DEFAULT_WAIT_MS } from './client-tools';
import { gatePolicy } from './gate-policy';
import type { Tool } from './tool';

type Arguments = Record<string, unknown>;

export async function localTool(name: string, config: CheckedTool): Promise<Tool> {
  const { description, idempotent, timeoutMs, execute, wait, waitMs: ms = DEFAULT_WAIT_MS } = config;
  const tool = {
    name,
    description,
    idempotent,
    timeoutMs,
    source: { tool_type: 'local' as const },
    ...(await argumentSchema(config.parameters)),
    ...gatePolicy(config),
  };
  if (!execute) return { ...tool, ...answeredByClient(ms) };
  return {
    ...tool,
    wait: wait && { kind: wait, ms },
    async execute(input, { context }) {
      const result = await execute(input as Arguments, context);
      // What starts a job may return anything, such as an HTTP response. It is not the call's result.
      return wait ? '' : asText(result);
    },
  };
}

function asText(result: unknown): string {
  try {
    return outputText(result);
  } catch (error) {
    throw new Error(`The tool ran, but its result cannot be written as JSON: ${messageOf(error)}`, {
      cause: error,
    });
  }
}
