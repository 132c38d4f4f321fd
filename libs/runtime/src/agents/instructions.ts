import type { AgentConfig, ThreadContext } from '@threadlog/sdk';
import { messageOf } from '@threadlog/log';
import { serverInstructions } from '../mcp/instructions';
import type { UsedServer } from '../mcp/tools';
import { withOutputInstructions } from '../models/structured-output';
import type { ArgumentSchema } from '../tools/argument-schema';

export class InstructionsError extends Error {
  constructor(cause: unknown) {
    super(`The agent's instructions could not be made: ${messageOf(cause)}`, { cause });
  }
}

export function instructionsOf(
  given: AgentConfig['instructions'],
  output: ArgumentSchema | undefined,
  servers: readonly UsedServer[],
) {
  return async (context: ThreadContext): Promise<string | undefined> => {
    const own = typeof given === 'function' ? await madeBy(given, context) : given;
    const ofServers = servers.length > 0 ? await serverInstructions(servers, context) : undefined;
    const text = own && ofServers ? `${own}\n\n${ofServers}` : (ofServers ?? own);
    return output ? withOutputInstructions(text, output) : text;
  };
}

async function madeBy(make: (context: ThreadContext) => unknown, context: ThreadContext): Promise<string> {
  let text: unknown;
  try {
    text = await make(context);
  } catch (error) {
    throw new InstructionsError(error);
  }
  // A forgotten `return` must not let the agent face a customer with no rules.
  if (typeof text !== 'string') throw new InstructionsError('the function must return a string.');
  return text;
}
