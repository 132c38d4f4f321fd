import { useInfiniteQuery, useQuery } from '@tanstack/react-query';
import type { QueryClient } from '@tanstack/react-query';
import type { Listing } from '@threadlog/client';
import { useSession } from './session';

/**
 * Lists are polled. A stream for them would be a tab's second, and over HTTP/1.1 a browser has six
 * connections to a host for all its tabs.
 */
export const POLL_MS = 4000;

export function useListing<Item>(
  queryKey: unknown[],
  read: (cursor?: string) => Promise<Listing<Item>>,
  refetchInterval?: number,
) {
  return useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => read(pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
    refetchInterval,
  });
}

export function useConversations() {
  const { client } = useSession();
  return useQuery({
    queryKey: ['lists', 'conversations'],
    queryFn: () => client.threads(),
    select: ({ assistant_thread, threads }) =>
      [...(assistant_thread?.turn_count ? [assistant_thread] : []), ...threads].sort(
        (a, b) => Date.parse(b.updated_at) - Date.parse(a.updated_at),
      ),
    refetchInterval: POLL_MS,
  });
}

export function useOpenGates() {
  const { client } = useSession();
  return useListing(['lists', 'gates'], (cursor) => client.gates({ cursor }), POLL_MS);
}

export const refreshLists = (queries: QueryClient) => queries.invalidateQueries({ queryKey: ['lists'] });
