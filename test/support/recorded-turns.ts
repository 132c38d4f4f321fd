import { randomUUID } from 'node:crypto';
import { positionOf, START } from '@threadlog/log';

const usage = { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0 };

/** The drafts of a turn that needs no engine. */
export function recordedTurn(response, content = 'Hi') {
  const turnid = randomUUID();
  return [
    { type: 'MessageReceived', turnid, data: { content, external: true } },
    { type: 'ThreadStarted', turnid, data: { agent: 'outside', execution_id: randomUUID() } },
    { type: 'ThreadCompleted', turnid, data: { response, usage, cost_usd: null } },
  ];
}

/** Appends drafts to one of a person's conversations, or to a new one, and gives its id. */
export async function recordFor(log, person, drafts, conversationId = randomUUID()) {
  const head = await log.head(conversationId);
  let after = head ? positionOf(head) : START;
  for (const draft of head ? drafts : [{ type: 'ConversationStarted', data: {} }, ...drafts])
    after = positionOf(await log.append({ conversationId, ...person, after, draft, source: 'recorder' }));
  return conversationId;
}
