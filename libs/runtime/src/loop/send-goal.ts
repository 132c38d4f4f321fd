import { deriveId, RefusalError } from '@threadlog/events';
import type { CommandReply, SendMessage } from '@threadlog/events';
import type { SendGoal } from '../missions';

export function goalSender(handle: (command: SendMessage) => Promise<CommandReply>): SendGoal {
  return async (goal, idempotencyKey) => {
    const messageId = deriveId(goal.conversationId, 'firing', idempotencyKey);
    const reply = await handle({ type: 'SendMessage', messageId, ...goal });
    if (!('refused' in reply)) return messageId;
    throw reply.refused === 'unavailable'
      ? new Error(reply.message)
      : new RefusalError('conflict', reply.message);
  };
}
