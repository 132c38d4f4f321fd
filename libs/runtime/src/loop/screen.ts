import { messageOf } from '@threadlog/log';
import { argumentsOf, isObject } from '@threadlog/turn';
import type { Agents } from '../agents/agents';
import type { ArgumentsToRun, Screening } from '../core/actions';
import { inputOfEdit } from '../core/approved-call';
import { threadContext } from '../core/identity';
import type { Action, Conversation, Thread } from '../core/state';
import { McpUnavailableError } from '../mcp/server';
import { toolsOfRun } from '../tools/client-tools';
import { onlyReading } from '../tools/near-miss';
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
  action: Action,
  given: ArgumentsToRun,
  logged?: unknown,
): Promise<Screened> {
  const { agent: agentName, executionId, call } = action;
  const name = call.action_name;
  try {
    const context = threadContext(state, thread);
    const agent = agents.find(agentName);
    const tool = agent && (await toolsOfRun(agent, thread, executionId, context)).get(name);
    if (!tool) {
      const error = `There is no tool named "${name}".`;
      const isUnreachable = await agent?.lacksMcpServer(context);
      return { screening: { reason: 'unknown_tool', error }, isUnreachable };
    }
    const { source, description, version, idempotent, approvers } = tool;
    const invalid = (error: string): Screened => ({
      screening: { reason: 'invalid_arguments', error, source },
    });
    // A recorded result does not depend on the arguments, so a rounded number does no harm.
    const args = tool.isVerbatim && 'rounded' in given ? { value: given.rounded } : given;
    if ('problem' in args) return invalid(args.problem);
    const checked =
      'isEdit' in args
        ? await read(tool, inputOfEdit(action, args.value, await meantArguments(tool, action)), logged)
        : await readOrMend(tool, action, args.value, logged);
    if ('problem' in checked) return invalid(checked.problem);
    const needsApproval = await tool.needsApproval(checked.value, context);
    const screening = {
      arguments: loggedArguments(checked.value, checked.given),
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

/** `given` is what the schema read, and `value` what it made of that. */
type Checked = { problem: string } | { value: unknown; given: Record<string, unknown> };

async function read(tool: Tool, given: unknown, logged?: unknown): Promise<Checked> {
  if (!isObject(given)) return { problem: 'The arguments must be a JSON object.' };
  return { ...(await readArguments(tool, given, logged)), given };
}

/** The reading follows from the model's text and the schema alone, so every engine comes to the same. */
async function readOrMend(tool: Tool, { call }: Action, asked: unknown, logged?: unknown): Promise<Checked> {
  const asWritten = await read(tool, asked, logged);
  const mended = 'problem' in asWritten && (await onlyReading(tool, call.arguments_text));
  return mended ? read(tool, mended, logged) : asWritten;
}

/** The model's arguments, as the schema was given them for the gate. */
async function meantArguments(tool: Tool, action: Action): Promise<unknown> {
  const asked = argumentsOf({ askedText: action.call.arguments_text });
  const checked = await readOrMend(tool, action, asked);
  return 'problem' in checked ? asked : checked.given;
}
