import { Hand, Hourglass, MessageCircleQuestion, Moon } from 'lucide-react';
import type { Shape } from '@threadlog/api';
import type { Thread } from '@threadlog/api/client';
import { useHealth } from '../health/health';
import { POLL_MS, useListing } from '../shell/lists';
import { useSession } from '../shell/session';
import { Spinner } from '../ui/states';

export const SEARCH_LENGTH = 200;
const PAGE = 50;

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

const WAITS = {
  approval: { label: 'Needs approval', tone: 'warn', icon: Hand },
  answer: { label: 'Needs an answer', tone: 'warn', icon: MessageCircleQuestion },
  job: { label: 'Waiting for a job', tone: 'quiet', icon: Hourglass },
  sleep: { label: 'Sleeping', tone: 'quiet', icon: Moon },
};
const WORKING = { label: 'In progress', tone: 'busy', icon: Spinner };

export function Activity({ of: { state, waits_for } }: { of: Shape<'Conversation'> }) {
  const { isCurrent, obstacle } = useHealth();
  const wait = state === 'AwaitingApproval' ? 'approval' : waits_for;
  const isWorking = state === 'Processing' && !obstacle;
  if (!isCurrent || !(wait || isWorking)) return null;
  const { label, tone, icon: Icon } = wait ? WAITS[wait] : WORKING;
  return (
    <span className={`status tone-${tone}`} role="img" aria-label={label} title={label}>
      <Icon />
    </span>
  );
}
