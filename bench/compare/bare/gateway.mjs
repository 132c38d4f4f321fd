import { randomUUID } from 'node:crypto';
import { append, STARTED } from './append.mjs';

export function start(log) {
  return async (path, body) => {
    if (path === '/api/chat/send') return log.engines.command('bare', JSON.parse(body), 10_000);
    if (path !== '/api/chat/thread/new') return {};
    const conversation = { id: randomUUID(), version: 0, sequence: 0 };
    await append(log, conversation, STARTED);
    await log.state.put('active', conversation.id);
    return conversation;
  };
}
