import { deriveId, RefusalError, TURN_BYTES } from '@threadlog/events';
import type { CommandReply, SendMessage } from '@threadlog/events';
import type { Allowances, Silence } from '@threadlog/log';
import type { SendGoal } from '../missions';
import type { Budgets } from './user-budgets';

/** For ticks and for `fire_mission`. They pass no gateway, so they are held to a person's limits here. */
export function goalSender(
  handle: (command: SendMessage) => Promise<CommandReply | Silence>,
  { rates, bytes }: Allowances,
  whyExhausted: Budgets['whyExhausted'],
): SendGoal {
  return async (goal, idempotencyKey) => {
    const { caller, conversationId } = goal;
    const spent = await whyExhausted(caller);
    if (spent)
      throw new RefusalError('conflict', `Skipped: userBudget is spent. ${spent.public_error ?? ''}`.trim());
    const messageId = deriveId(conversationId, 'firing', idempotencyKey);
    rates.take(caller, 'firing', messageId);

    const size = Buffer.byteLength(JSON.stringify(goal)) + TURN_BYTES;
    await bytes.take(caller, size);
    const reply = await handle({ type: 'SendMessage', messageId, ...goal });
    if (typeof reply === 'string')
      throw new Error("No engine that has the mission's agent answered in time.");
    if ('refused' in reply || !reply.changed) await bytes.giveBack(caller, size);
    if (!('refused' in reply)) return messageId;
    throw reply.refused === 'unavailable'
      ? new Error(reply.message)
      : new RefusalError('conflict', reply.message);
  };
}
