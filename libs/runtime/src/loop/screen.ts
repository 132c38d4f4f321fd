import { messageOf } from '@threadlog/log';
import { argumentsOf, isObject } from '@threadlog/turn';
import type { Agents } from '../agents/agents';
import type { ArgumentsToRun, Screening } from '../core/actions';
import { inputOfEdit } from '../core/approved-call';
import { contextOf, messagesWithin } from '../core/context/context';
import { threadContext } from '../core/identity';
import { runOf } from '../core/state';
import type { Action, Conversation, Thread } from '../core/state';
import { McpUnavailableError } from '../mcp/server';
import { toolsOfRun } from '../tools/client-tools';
import { onlyReading } from '../tools/near-miss';
import { publicErrorOf } from '../tools/public-error';
import { loggedArguments, readArguments } from '../tools/read-arguments';
import type { Tool } from '../tools/tool';
import { searchTool } from '../tools/tool-search';
import { callableTools } from './step-setup';

export interface Screened {
  screening: Screening;
  /** Its MCP server has not answered, so nothing is known of the tool. */
  isUnreachable?: boolean;
  tool?: Tool;
  input?: unknown;
  /** What the schema read. */
  given?: unknown;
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
  const { agent: agentName, call } = action;
  const name = call.action_name;
  try {
    const context = threadContext(state, thread);
    const agent = agents.find(agentName);
    const tool = agent && (await toolOf(agents, { state, thread }, action));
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
    const checked = await readGiven(tool, action, args, logged);
    if ('problem' in checked) return invalid(checked.problem);
    const messages = () => messagesWithin(contextOf(state, thread, runOf(thread, action)));
    // A durable call that is entered again was cleared long ago, and must not fail for a check that does.
    const needsApproval =
      !action.durable &&
      (await tool.needsApproval(checked.value, context, { callId: call.call_id, messages }));
    const screening = {
      arguments: loggedArguments(checked.value, checked.given),
      source,
      description,
      version,
      idempotent,
      needsApproval,
      approvers,
      delegates: !tool.execute,
      nature: {
        durable: tool.durable || undefined,
        background: tool.background || undefined,
        handoff: tool.handoff?.to,
      },
    };
    return { screening, tool, input: checked.value, given: checked.given };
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

async function toolOf(agents: Agents, place: { state: Conversation; thread: Thread }, action: Action) {
  const { state, thread } = place;
  const { agent, call, iteration } = action;
  const run = runOf(thread, action);
  // So that it does not depend on the agent's MCP servers being up when it wakes.
  if (action.durable) return agents.get(agent).ownTools.get(call.action_name);
  if (!call.searches_tools)
    return (await toolsOfRun(agents.get(agent), thread, run, threadContext(state, thread))).get(
      call.action_name,
    );
  const callable = await callableTools(agents, { ...place, run }, run.steps[iteration - 1]?.active_tools);
  return searchTool(callable, call.action_name);
}

/** `given` is what the schema read, and `value` what it made of that. */
type Checked = { problem: string } | { value: unknown; given: Record<string, unknown> };

async function read(tool: Tool, given: unknown, logged?: unknown): Promise<Checked> {
  if (!isObject(given)) return { problem: 'The arguments must be a JSON object.' };
  return { ...(await readArguments(tool, given, logged)), given };
}

/** Only what the model wrote is mended. */
async function readGiven(tool: Tool, action: Action, args: { value: unknown }, logged?: unknown) {
  if ('isHooks' in args) return read(tool, args.value, logged);
  if (!('isEdit' in args)) return readOrMend(tool, action, args.value, logged);
  const meant = action.hookArguments ?? (await meantArguments(tool, action));
  return read(tool, inputOfEdit(args.value, action.gate?.arguments, meant), logged);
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
