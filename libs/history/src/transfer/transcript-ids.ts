import { hash } from 'node:crypto';
import { deriveId } from '@threadlog/events';
import { exactNumbersIn } from '@threadlog/transcripts';
import type { Recorded } from '@threadlog/transcripts';
import { sortedJson } from '@threadlog/turn';
import type { Incoming } from './incoming';

type Ids = Pick<Incoming, 'id' | 'formerIds' | 'roundedId'>;

/** The same conversation has the same id, whichever program saved it. `bytes` is the size of what it derives from. */
export function identify(
  { transcript, source, requestSource, converted }: Recorded,
  userId: string,
): Ids & Pick<Incoming, 'bytes'> {
  const contentOf = (messages: unknown) => sortedJson([transcript.system ?? '', messages]);
  const idOf = (text: string) => deriveId('transcript', userId, hash('sha256', text));
  const content = contentOf(source);
  const chatId = idOf(content);
  // The log may hold this list as read by a release that knew only the chat forms. An import resumes by counting
  // events, so under the same id it would append the end of this reading to the whole of that one.
  const roundedId = converted ? deriveId(chatId, 'converted') : chatId;
  const formerIds = converted ? [chatId] : [];
  if (requestSource) {
    const requestId = idOf(contentOf(requestSource));
    formerIds.push(requestId, deriveId(requestId, 'converted'));
  }
  const bytes = content.length;
  // `content` has long numbers rounded, so their digits are added.
  const digits = exactNumbersIn(source).join();
  if (digits === '') return { id: roundedId, formerIds, bytes };
  return {
    id: deriveId(roundedId, hash('sha256', digits)),
    formerIds: [...formerIds, roundedId],
    roundedId,
    bytes,
  };
}
