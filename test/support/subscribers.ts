import { randomUUID } from 'node:crypto';
import { positionOf, START } from '@threadlog/log';

/** Conversations with the same last digit share a partition. */
export const conversationIn = (digit) => randomUUID().slice(0, -1) + digit;

export const message = (content) => ({
  type: 'MessageReceived',
  turnid: randomUUID(),
  data: { content, external: true },
});

export const action = (type, fields) => ({
  type,
  turnid: randomUUID(),
  data: {
    call_id: 'call_1',
    action_name: 'refund',
    execution_id: randomUUID(),
    agent: 'default',
    iteration: 1,
    duration_ms: 1,
    ...fields,
  },
});

/** Appends drafts, or messages given as text, and returns the stored events. */
export async function appendTo(log, conversationId, ...drafts) {
  const stored = [];
  let head = await log.head(conversationId);
  for (const draft of drafts) {
    head = await log.append({
      conversationId,
      userId: 'admin',
      source: 'cli',
      after: head ? positionOf(head) : START,
      draft: typeof draft === 'string' ? message(draft) : draft,
    });
    stored.push(head);
  }
  return stored;
}
