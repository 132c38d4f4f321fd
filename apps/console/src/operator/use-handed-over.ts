import { useQuery } from '@tanstack/react-query';
import { POLL_MS, useListing } from '../shell/lists';
import { useSession } from '../shell/session';

export const HANDED_OVER_PAGE = 100;

/** Besides admins, only an end user can be one, by a role. */
export function useIsOperator() {
  const { client, admin, isEndUser } = useSession();
  return useQuery({
    queryKey: ['operator'],
    queryFn: async () => admin || (isEndUser && (await client.operator()).operator),
    staleTime: Infinity,
  });
}

/** The conversations that are with a person. Only for operators: anyone else would get their own. */
export function useHandedOver() {
  const { client } = useSession();
  const read = (cursor?: string) =>
    client.conversations({ assigned_to: 'human', cursor, limit: HANDED_OVER_PAGE });
  return useListing(['lists', 'handed-over'], read, POLL_MS);
}
