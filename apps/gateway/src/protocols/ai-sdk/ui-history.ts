import type { StoredFile } from '@threadlog/events';
import { usersMessageOf } from '../../feeds/chat-history';
import type { ChatFormat, ShownTurn } from '../../feeds/chat-history';
import { importedParts, UiParts } from './ui-message';
import type { Part } from './ui-message';

export const UI_FORMAT: ChatFormat<Part> = { newView: (id) => new UiParts(id), imported: importedParts };

export function messagesOf({ turn, exchanges }: ShownTurn<Part>, urls: Map<StoredFile, string>) {
  const { feedback, replied_by, job } = turn;
  const ofTurn = feedback || replied_by || job ? { feedback, replied_by, job } : undefined;
  return exchanges.flatMap((exchange) => {
    const { turnId: id, parts } = exchange;
    const metadata = exchange === exchanges.at(-1) ? ofTurn : undefined;
    const answer = parts.length > 0 ? [{ id, role: 'assistant' as const, parts, metadata }] : [];
    return [...usersMessageOf(exchange, urls), ...answer];
  });
}
