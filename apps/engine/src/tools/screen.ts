import { messageOf } from '@threadlog/service';
import { isObject } from '@threadlog/turn';
import type { Agents } from '../config/agents';
import type { ArgumentsToRun, Screening } from '../core/actions';
import { threadContext } from '../core/identity';
import type { Action, Conversation, Thread } from '../core/state';
import { toolsOfRun } from './client-tools';
import { publicErrorOf } from './public-error';
import type { Tool } from './tool';

export interface Screened {
  screening: Screening;
  tool?: Tool;
  input?: unknown;
}

/** Looks a call's tool up, checks its arguments and asks whether it needs approval. It runs nothing. */
export async function screen(
  agents: Agents,
  { state, thread }: { state: Conversation; thread: Thread },
  { agent: agentName, executionId, call: { action_name: name } }: Action,
  given: ArgumentsToRun,
): Promise<Screened> {
  try {
    const context = threadContext(state, thread);
    const agent = agents.find(agentName);
    const tool = agent && (await toolsOfRun(agent, thread, executionId, context)).get(name);
    if (!tool) return { screening: { reason: 'unknown_tool', error: `There is no tool named "${name}".` } };
    const { source, description, idempotent, approvers } = tool;
    const invalid = (error: string): Screened => ({
      screening: { reason: 'invalid_arguments', error, source },
    });
    // A recorded result does not depend on the arguments, so a rounded number does no harm.
    const args = tool.isVerbatim && 'rounded' in given ? { value: given.rounded } : given;
    if ('problem' in args) return invalid(args.problem);
    if (!isObject(args.value)) {
      return invalid('The arguments must be a JSON object.');
    }
    // The tool gets a copy, so that what it does to its arguments cannot change the thread's state.
    const checked = await tool.check(structuredClone(args.value));
    if ('problem' in checked) return invalid(checked.problem);
    const needsApproval = await tool.needsApproval(checked.value, context);
    const screening = {
      arguments: args.value,
      source,
      description,
      idempotent,
      needsApproval,
      approvers,
      delegates: !tool.execute,
    };
    return { screening, tool, input: checked.value };
  } catch (error) {
    return {
      screening: {
        reason: 'error',
        error: `The call could not be checked, and was not run: ${messageOf(error)}`,
        public_error: publicErrorOf(error, agents.redact),
      },
    };
  }
}
