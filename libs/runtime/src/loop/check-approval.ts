import type { Refusal, ResolveGate } from '@threadlog/events';
import { isSameJson } from '@threadlog/turn';
import { argumentsToRun } from '../core/actions';
import { howToolChanged, keepsValuesOf, whyNotTheirs } from '../core/approved-call';
import type { CheckedApproval } from '../core/commands';
import { ownerIn } from '../core/identity';
import type { Action, Conversation, Gate, Thread } from '../core/state';
import { askOnCall } from './call-hooks';
import { hookFailed } from './hook-failed';
import type { Ports } from './ports';
import { screen } from './screen';

const LONGEST_QUOTE = 2000;

/** Finds out whether an approval would run just what its approver saw, with the tool as it is now. */
export async function checkApproval(
  ports: Pick<Ports, 'agents' | 'clock' | 'logger'>,
  place: { state: Conversation; thread: Thread },
  action: Action & { gate: Gate },
  { caller, arguments: edit }: ResolveGate,
): Promise<CheckedApproval | Refusal> {
  const { agents } = ports;
  const asked = await screen(agents, place, action, argumentsToRun(action), action.gate.arguments);
  if (asked.isUnreachable) {
    const message = "The tool's MCP server is unavailable, so the gate stays open. Try again.";
    return { refused: 'unavailable', message };
  }
  const outdated =
    howToolChanged(action, asked.screening) ?? whyNotTheirs(caller, ownerIn(place.state), asked.screening);
  if (outdated !== undefined || edit === undefined) return { outdated };

  const refused = (problem: string): Refusal => ({
    refused: 'invalid_arguments',
    message: `arguments: ${problem}`,
  });
  const { screening } = await screen(agents, place, action, { value: edit, isEdit: true }, edit);
  if ('reason' in screening) {
    // What a schema says of an edit is about the caller's own input. Any other error is internal.
    const isHidden = caller.endUser && screening.reason !== 'invalid_arguments';
    return refused(isHidden ? (screening.public_error ?? 'They could not be checked.') : screening.error);
  }
  if (keepsValuesOf(edit, screening.arguments)) {
    // Whoever may edit a call could otherwise undo what the hook has bound it to.
    const decided = (await askOnCall(ports, { ...place, action }, screening.arguments)) ?? {};
    if ('failure' in decided) return hookFailed(ports, action.agent, decided, 'The gate stays open.');
    if (decided.deny !== undefined) return refused(caller.endUser ? 'They are not permitted.' : decided.deny);
    const isKept = !decided.arguments || isSameJson(decided.arguments, screening.arguments);
    return isKept ? { editAsRead: screening.arguments } : refused("The agent's onCall would change them.");
  }
  const asRead = JSON.stringify(screening.arguments).slice(0, LONGEST_QUOTE);
  return refused(
    `The tool's schema would change them to ${asRead}. Send values that it keeps, or deny the call with a reason.`,
  );
}
