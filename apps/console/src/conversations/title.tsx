import { skipToken, useQuery } from '@tanstack/react-query';
import type { Thread } from '@threadlog/api/client';
import { getMission } from '../missions/mission-api';
import { useSession } from '../shell/session';

const NAME_KEPT_MS = 60_000;

export const missionNameKey = (id?: string) => ['mission-name', id];

export const isOfMission = ({ thread_type }: Thread) => thread_type === 'mission';

/** A mission's conversation, which has the mission's id, goes by the mission's name. */
export function useTitle(conversation: Thread | undefined): string | undefined {
  const { client } = useSession();
  const { data: missionName } = useQuery({
    queryKey: missionNameKey(conversation?.id),
    queryFn:
      conversation && isOfMission(conversation)
        ? async () => (await getMission(client, conversation.id)).name
        : skipToken,
    staleTime: NAME_KEPT_MS,
  });
  if (!conversation) return undefined;
  return missionName ?? (conversation.title || (isOfMission(conversation) ? 'Mission' : 'Untitled'));
}

export const Title = ({ of }: { of: Thread }) => useTitle(of);
