import { userMessageId } from '@threadlog/events';
import type { StoredFile, ThreadlogEvent } from '@threadlog/events';
import { endingOf, isObject } from '@threadlog/turn';
import type { SearchTextRow } from '../entities';
import { assistantRowId } from './ids';
import { searchTexts, titleText } from './search-texts';

/** What an event adds to the search: titles, and what the user and the agent said. Tools' outputs and jobs' reports are left out. */
export function searchedIn(event: ThreadlogEvent): SearchTextRow[] {
  const { subject, turnid = event.id } = event;
  const owned = { conversation_id: subject, user_id: event.userid };
  switch (event.type) {
    case 'ConversationStarted': {
      const { metadata } = event.data.v1 ?? {};
      const name = isObject(metadata) && metadata.routine_name;
      return typeof name === 'string' ? titleText(owned, name) : [];
    }
    case 'ConversationRenamed':
      return titleText(owned, event.data.title);
    case 'V1RowImported': {
      const { id, role, content } = event.data;
      return role === 'user' || role === 'assistant' ? searchTexts(owned, id, content) : [];
    }
    case 'MessageReceived':
      if (event.data.job) return [];
      return searchTexts(
        owned,
        userMessageId(subject, turnid),
        withFileNames(event.data.content, event.data.files),
      );
    default: {
      const reply = endingOf(event)?.text;
      return reply ? searchTexts(owned, assistantRowId(subject, turnid), reply) : [];
    }
  }
}

export function withFileNames(content: string, files: StoredFile[] = []): string {
  return [...files.flatMap(({ filename }) => filename ?? []), content].join('\n');
}
