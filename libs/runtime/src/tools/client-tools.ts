import { filterAsync } from 'es-toolkit/array';
import type { ClientTool } from '@threadlog/events';
import type { ThreadContext } from '@threadlog/sdk';
import { mayHandOver } from '../core/assignment';
import { identityOf } from '../core/identity';
import type { Run, Thread } from '../core/state';
import type { Tool } from './tool';

export const DEFAULT_WAIT_MS = 86_400_000;

/** Nothing runs here, so a start that a crash cut short is safe to repeat. */
export function answeredByClient(ms: number): Pick<Tool, 'wait' | 'idempotent' | 'execute'> {
  return { wait: { kind: 'client', ms }, idempotent: true, execute: () => Promise.resolve('') };
}

/** A run's tools. Those that a page brings go to the thread's own agent, and never take a name of the config's. */
export async function toolsOfRun(
  agent: { handoffs: readonly string[]; tools(context: ThreadContext): Promise<ReadonlyMap<string, Tool>> },
  thread: Thread,
  run: Run,
  context: ThreadContext,
): Promise<ReadonlyMap<string, Tool>> {
  const own = await agent.tools(context);
  const open = agent.handoffs.length > 0 ? await withoutClosedHandoffs(own, thread, run, context) : own;
  const brought = run.parentCallId ? undefined : thread.message?.client_tools;
  if (!brought) return open;
  const added = brought.filter(({ name }) => !own.has(name));
  return new Map([...open, ...added.map((tool) => [tool.name, pageTool(tool)] as const)]);
}

async function withoutClosedHandoffs(
  tools: ReadonlyMap<string, Tool>,
  { endUser }: Thread,
  run: Run,
  owner: ThreadContext,
) {
  const isOpen = async ([, { handoff }]: [string, Tool]) =>
    !handoff ||
    (mayHandOver(run, handoff.to) && (!endUser || (await handoff.isOpenTo(identityOf(owner, endUser)))));
  return new Map(await filterAsync([...tools], isOpen));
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
