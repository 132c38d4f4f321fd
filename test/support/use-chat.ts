import {
  AbstractChat,
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  lastAssistantMessageIsCompleteWithToolCalls,
} from 'ai';
import { TOKEN } from './stack';

/** What `useChat` makes, with plain state in place of React's. */
export function chatOn(gateway, id, given = {}) {
  const { token = TOKEN, headers = { authorization: `Bearer ${token}` }, ...rest } = given;
  const { path = '/api/ai-sdk/chat', messages = [], body, ...options } = rest;
  const state = {
    status: 'ready',
    messages,
    pushMessage: (message) => (state.messages = [...state.messages, message]),
    popMessage: () => (state.messages = state.messages.slice(0, -1)),
    replaceMessage: (index, message) =>
      (state.messages = state.messages.with(index, structuredClone(message))),
    snapshot: (value) => structuredClone(value),
  };
  const transport = new DefaultChatTransport({ api: `${gateway.url}${path}`, headers, body });
  return new (class extends AbstractChat {})({
    id,
    state,
    transport,
    sendAutomaticallyWhen: (chat) =>
      lastAssistantMessageIsCompleteWithApprovalResponses(chat) ||
      lastAssistantMessageIsCompleteWithToolCalls(chat),
    ...options,
  });
}

export const outline = (chat) =>
  chat.lastMessage.parts.map(({ type, text, state }) => text ?? [type, state].join(' ').trim());
