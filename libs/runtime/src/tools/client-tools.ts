import type { ClientTool } from '@threadlog/events';
import type { ThreadContext } from '@threadlog/sdk';
import type { Thread } from '../core/state';
import type { Tool } from './tool';

export const DEFAULT_WAIT_MS = 86_400_000;

/** Nothing runs here, so a start that a crash cut short is safe to repeat. */
export function answeredByClient(ms: number): Pick<Tool, 'wait' | 'idempotent' | 'execute'> {
  return { wait: { kind: 'client', ms }, idempotent: true, execute: () => Promise.resolve('') };
}

/** A run's tools. Those that a page brings go to the thread's own agent, and never take a name of the config's. */
export async function toolsOfRun(
  agent: { tools(context: ThreadContext): Promise<ReadonlyMap<string, Tool>> },
  thread: Thread,
  executionId: string,
  context: ThreadContext,
): Promise<ReadonlyMap<string, Tool>> {
  const own = await agent.tools(context);
  const brought = executionId === thread.runs[0].executionId ? thread.message?.client_tools : undefined;
  if (!brought) return own;
  const added = brought.filter(({ name }) => !own.has(name));
  return new Map([...own, ...added.map((tool) => [tool.name, pageTool(tool)] as const)]);
}

/** A schema from a page is not compiled, since its patterns could stall the engine. The page checks the arguments. */
function pageTool({ name, description, parameters }: ClientTool): Tool {
  return {
    name,
    description,
    inputSchema: parameters,
    source: { tool_type: 'local' },
    timeoutMs: DEFAULT_WAIT_MS,
    check: (value) => Promise.resolve({ value }),
    needsApproval: () => Promise.resolve(false),
    ...answeredByClient(DEFAULT_WAIT_MS),
  };
}
