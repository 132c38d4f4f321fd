import type { AgentConfig, ThreadContext } from '@threadlog/sdk';
import { messageOf } from '@threadlog/log';
import { dependsOnUser } from '../mcp/credentials';
import { serverInstructions } from '../mcp/instructions';
import type { UsedServer } from '../mcp/tools';

export class InstructionsError extends Error {
  constructor(cause: unknown) {
    super(`The agent's instructions could not be made: ${messageOf(cause)}`, { cause });
  }
}

export interface InstructionsPart {
  text: string;
  /** It is the same for every user. */
  isShared: boolean;
}

export function instructionsOf(given: AgentConfig['instructions'], servers: readonly UsedServer[]) {
  const hasPersonalServer = servers.some(({ options }) => dependsOnUser(options));
  return async (context: ThreadContext): Promise<InstructionsPart[]> => {
    const isMade = typeof given === 'function';
    const own = isMade ? await madeBy(given, context) : given;
    const ofServers = servers.length > 0 ? await serverInstructions(servers, context) : undefined;
    return [
      ...(own ? [{ text: own, isShared: !isMade }] : []),
      ...(ofServers ? [{ text: ofServers, isShared: !hasPersonalServer }] : []),
    ];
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
