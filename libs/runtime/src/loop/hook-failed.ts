import type { Refusal } from '@threadlog/events';
import type { HookFailure } from '../agents/hooks';
import { publicErrorOf } from '../tools/public-error';
import type { Ports } from './ports';

/** The refusal of a command whose hook has failed. Only the engine's log says where, since anyone may read a refusal. */
export function hookFailed(
  { agents, logger }: Pick<Ports, 'agents' | 'logger'>,
  agent: string,
  { failure, thrown }: HookFailure,
  consequence: string,
): Refusal {
  logger.warn({}, `agents.${agent}.hooks.${failure}.`);
  const message =
    publicErrorOf(thrown, agents.redact) ?? `A hook of the agent failed. ${consequence} Try again.`;
  return { refused: 'hook_failed', message };
}
