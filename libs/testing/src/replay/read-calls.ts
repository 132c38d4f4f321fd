import type { RequestedCall } from '@threadlog/events';
import { plainReading, threadContext } from '@threadlog/runtime';
import type { Agents, Run, Tool } from '@threadlog/runtime';
import type { RecordedTurn } from './past-turns';

/** A run, with the agent that it had when it made a call. */
export type Asker = Pick<Run, 'agent' | 'parentCallId'>;

/** A call with its arguments as the engine reads them, so that a near miss equals the call that it means. */
export type ReadCall = (asker: Asker, call: RequestedCall) => RequestedCall;

export type FindTool = (asker: Asker, name: string) => Tool | undefined;

/** `agent` begins the turn, in place of the one that did. Only agents that made calls are asked, unless `isForAll`. */
export async function toolFinder(
  agents: Agents,
  agent: string,
  recorded: RecordedTurn,
  isForAll: boolean,
): Promise<FindTool> {
  const context = threadContext(recorded.before, recorded.thread);
  const agentOf = (asker: Asker) =>
    !asker.parentCallId && asker.agent === recorded.agent ? agent : asker.agent;
  const askers = recorded.thread.runs.flatMap((run) =>
    run.steps.filter(({ calls }) => calls.length > 0).map((step) => askerOf(run, step)),
  );
  const names = new Set(isForAll ? agents.rules.agents.keys() : askers.map(agentOf));
  // A server that cannot list its tools fails the replayed step, which says so.
  const toolsOf = (name: string) =>
    agents
      .find(name)
      ?.tools(context)
      .catch(() => undefined);
  const tools = new Map(
    await Promise.all([...names].map(async (name) => [name, await toolsOf(name)] as const)),
  );
  return (asker, name) => tools.get(agentOf(asker))?.get(name);
}

export const callReader =
  (findTool: FindTool): ReadCall =>
  (asker, call) => {
    const tool = findTool(asker, call.action_name);
    return tool ? { ...call, arguments_text: plainReading(tool.inputSchema, call.arguments_text) } : call;
  };

/** Only a thread's own run changes its agent. */
export const askerOf = (run: Run, { agent }: { agent: string }): Asker =>
  run.parentCallId || !run.handedOver ? run : { agent };
