import { HUMAN } from '@threadlog/events';
import { fromJsonSchema } from './argument-schema';
import type { Tool } from './tool';

/** The engine hands the conversation over once this has succeeded, so the call itself does nothing. */
export function handoffTool(handoff: NonNullable<Tool['handoff']>, about = ''): Tool {
  const { to } = handoff;
  const receiver = to === HUMAN ? 'a person' : `the agent "${to}"`;
  const purpose =
    to === HUMAN
      ? 'Hands the conversation to a person, who will answer later. You get no further turn, so tell the user in the same reply.'
      : `Hands the conversation to ${receiver}, which sees all of it and answers from then on.`;
  return {
    name: `transfer_to_${to}`,
    description: `${purpose} ${about}`.trim(),
    ...fromJsonSchema({
      type: 'object',
      properties: { reason: { type: 'string', description: 'Why, in a sentence.' } },
    }),
    source: { tool_type: 'local' },
    handoff,
    idempotent: true,
    timeoutMs: 60_000,
    needsApproval: () => Promise.resolve(false),
    execute: () => Promise.resolve(`The conversation has been handed to ${receiver}, who goes on from here.`),
  };
}
