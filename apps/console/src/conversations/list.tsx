import { Hand } from 'lucide-react';
import type { Shape } from '@threadlog/api';
import type { Thread } from '@threadlog/api/client';
import { useHealth } from '../health/health';
import { POLL_MS, useListing } from '../shell/lists';
import { useSession } from '../shell/session';
import { Spinner } from '../ui/states';

export const SEARCH_LENGTH = 200;
const PAGE = 50;

export const titleOf = (conversation: Thread) => conversation.title || 'Untitled';

/** v1's list makes this one for every user who opens it. */
const isUnusedAssistant = ({ thread_type, turn_count }: Thread) =>
  thread_type === 'assistant' && turn_count === 0;

export function useConversations(search: Pick<Shape<'ConversationsQuery'>, 'q' | 'user' | 'tenant'>) {
  const { client } = useSession();
  const read = async (cursor?: string) => {
    const page = await client.conversations({ ...search, cursor, limit: PAGE });
    return { ...page, items: page.items.filter((conversation) => !isUnusedAssistant(conversation)) };
  };
  return useListing(['lists', 'conversations', search], read, POLL_MS);
}

export function Activity({ of: { state } }: { of: Thread }) {
  const { isCurrent, obstacle } = useHealth();
  if (!isCurrent) return null;
  if (state === 'AwaitingApproval') {
    return (
      <span className="status tone-warn" role="img" aria-label="Needs approval">
        <Hand />
      </span>
    );
  }
  if (state !== 'Processing' || obstacle) return null;
  return (
    <span className="status tone-busy" role="img" aria-label="In progress">
      <Spinner />
    </span>
  );
}
