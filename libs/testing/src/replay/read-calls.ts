import type { RequestedCall } from '@threadlog/events';
import { plainReading, threadContext } from '@threadlog/runtime';
import type { Agents, Run } from '@threadlog/runtime';
import type { RecordedTurn } from './past-turns';

/** A call of this run with its arguments as the engine reads them, so that a near miss equals the call that it means. */
export type ReadCall = (run: Run, call: RequestedCall) => RequestedCall;

/** `agent` runs the turn, in place of the one that it had. */
export async function callReader(agents: Agents, agent: string, recorded: RecordedTurn): Promise<ReadCall> {
  const context = threadContext(recorded.before, recorded.thread);
  const agentOf = (run: Run) => (run.parentCallId ? run.agent : agent);
  const names = new Set(recorded.thread.runs.filter(hasCalls).map(agentOf));
  // A server that cannot list its tools fails the replayed step, which says so.
  const toolsOf = (name: string) =>
    agents
      .find(name)
      ?.tools(context)
      .catch(() => undefined);
  const tools = new Map(
    await Promise.all([...names].map(async (name) => [name, await toolsOf(name)] as const)),
  );
  return (run, call) => {
    const tool = tools.get(agentOf(run))?.get(call.action_name);
    return tool ? { ...call, arguments_text: plainReading(tool.inputSchema, call.arguments_text) } : call;
  };
}

const hasCalls = ({ steps }: Run) => steps.some(({ calls }) => calls.length > 0);
