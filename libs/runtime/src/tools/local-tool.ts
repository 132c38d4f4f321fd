import type { CheckedTool } from './options';
import { approvalOf, executionOf } from './ai-sdk-tool';
import { argumentSchema } from './argument-schema';
import { answeredByClient, DEFAULT_WAIT_MS } from './client-tools';
import { gatePolicy } from './gate-policy';
import type { Tool } from './tool';
import { lastValueOf, resultWithFiles } from './tool-result';

type Arguments = Record<string, unknown>;

export async function localTool(name: string, config: CheckedTool): Promise<Tool> {
  const {
    description,
    version,
    idempotent,
    readOnly,
    durable,
    background,
    polled,
    timeoutMs,
    execute,
    wait,
    waitMs: ms = DEFAULT_WAIT_MS,
  } = config;
  const tool = {
    name,
    description,
    version,
    idempotent,
    readOnly,
    durable,
    background,
    polled,
    timeoutMs,
    source: { tool_type: 'local' as const },
    ...(await argumentSchema(config.parameters)),
    ...gatePolicy(config),
  };
  const { aiSdkTool } = config;
  if (aiSdkTool) tool.needsApproval = approvalOf(aiSdkTool, tool.needsApproval);
  if (!execute) return { ...tool, ...answeredByClient(ms) };
  if (aiSdkTool) return { ...tool, wait: wait && { kind: wait, ms }, execute: executionOf(aiSdkTool) };
  return {
    ...tool,
    wait: wait && { kind: wait, ms },
    async execute(input, { context, onPreliminary }) {
      const result = await lastValueOf(
        await execute(input as Arguments, context),
        context.signal,
        onPreliminary,
      );
      // What starts a job may return anything, such as an HTTP response. It is not the call's result.
      return wait ? '' : resultWithFiles(result, context);
    },
  };
}
