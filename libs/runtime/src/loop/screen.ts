import { messageOf } from '@threadlog/log';
import { isObject } from '@threadlog/turn';
import type { Agents } from '../agents/agents';
import type { ArgumentsToRun, Screening } from '../core/actions';
import { threadContext } from '../core/identity';
import type { Action, Conversation, Thread } from '../core/state';
import { McpUnavailableError } from '../mcp/server';
import { toolsOfRun } from '../tools/client-tools';
import { publicErrorOf } from '../tools/public-error';
import { loggedArguments, readArguments } from '../tools/read-arguments';
import type { Tool } from '../tools/tool';

export interface Screened {
  screening: Screening;
  /** Its MCP server has not answered, so nothing is known of the tool. */
  isUnreachable?: boolean;
  tool?: Tool;
  input?: unknown;
}

/**
 * Looks a call's tool up, checks its arguments and asks whether it needs approval. It runs nothing.
 * `logged` are the arguments that the call was approved or started with, if it was.
 */
export async function screen(
  agents: Agents,
  { state, thread }: { state: Conversation; thread: Thread },
  { agent: agentName, executionId, call: { action_name: name } }: Action,
  given: ArgumentsToRun,
  logged?: unknown,
): Promise<Screened> {
  try {
    const context = threadContext(state, thread);
    const agent = agents.find(agentName);
    const tool = agent && (await toolsOfRun(agent, thread, executionId, context)).get(name);
    if (!tool) return { screening: { reason: 'unknown_tool', error: `There is no tool named "${name}".` } };
    const { source, description, version, idempotent, approvers } = tool;
    const invalid = (error: string): Screened => ({
      screening: { reason: 'invalid_arguments', error, source },
    });
    // A recorded result does not depend on the arguments, so a rounded number does no harm.
    const args = tool.isVerbatim && 'rounded' in given ? { value: given.rounded } : given;
    if ('problem' in args) return invalid(args.problem);
    if (!isObject(args.value)) {
      return invalid('The arguments must be a JSON object.');
    }
    const checked = await readArguments(tool, args.value, logged);
    if ('problem' in checked) return invalid(checked.problem);
    const needsApproval = await tool.needsApproval(checked.value, context);
    const screening = {
      arguments: loggedArguments(checked.value, args.value),
      source,
      description,
      version,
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
      isUnreachable: error instanceof McpUnavailableError,
    };
  }
}
