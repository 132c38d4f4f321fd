import { firstBytes, LIMITS } from '@threadlog/events';
import { messageOf } from '@threadlog/log';
import type { Agent, Agents } from '../agents/agents';
import { ModelChoiceError } from '../agents/chosen-model';
import { InstructionsError } from '../agents/instructions';
import { UNSUPPORTED_FILE } from '../core/context/withheld';
import { cutStep } from '../core/drafts';
import type { RunFailure, Written } from '../core/drafts';
import { McpUnavailableError } from '../mcp/server';
import { FileRefusedError, ModelError } from '../models/model-error';
import { publicErrorOf } from '../tools/public-error';
import type { Settled } from './deadline';
import { ActiveToolsError } from './step-setup';

/** By the error of a function of the config, the reason with which it fails a run. */
const OF_CONFIG = [
  [InstructionsError, 'instructions_error'],
  [ModelChoiceError, 'model_error'],
  [ActiveToolsError, 'hook_failed'],
] as const;

export const errorText = (agents: Agents, text: string) =>
  firstBytes(agents.redactError(text), LIMITS.errorBytes);

/** Why a step that has no reply fails its run. `written` is what its model had streamed, if that was asked. */
export function stepFailure(
  ending: Exclude<Settled<unknown>, { value: unknown }>,
  agents: Agents,
  agent: Agent,
  written?: Written,
): RunFailure {
  // A request that was refused outright has cost nothing.
  const wasAnswering = written && ('cutShort' in ending || written.text !== '' || written.reasoning !== '');
  const failure = (reason: string, error: string) => ({
    reason,
    error: errorText(agents, error),
    ...(wasAnswering && cutStep(written)),
  });
  if ('cutShort' in ending) {
    const what = written
      ? 'The model did not finish'
      : "The agent's model, tools and instructions were not ready";
    return failure('timeout', `${what} within modelTimeoutMs (${agent.modelTimeoutMs} ms).`);
  }
  const { error } = ending;
  if (error instanceof McpUnavailableError)
    return {
      ...failure('mcp_unavailable', error.message),
      public_error: publicErrorOf(error, agents.redact),
    };
  for (const [Kind, reason] of OF_CONFIG) {
    if (error instanceof Kind)
      return { ...failure(reason, error.message), public_error: publicErrorOf(error.cause, agents.redact) };
  }
  if (error instanceof FileRefusedError) {
    const public_error = firstBytes(error.publicMessage, LIMITS.publicErrorBytes);
    return {
      ...failure(UNSUPPORTED_FILE, `${error.publicMessage} Its server said: ${error.message}`),
      public_error,
    };
  }
  const finish_reason =
    error instanceof ModelError && error.kind === 'filtered' ? 'content-filter' : undefined;
  return { ...failure('model_error', `The model failed: ${messageOf(error)}`), finish_reason };
}
