import { useInfiniteQuery, useQuery } from '@tanstack/react-query';
import type { QueryClient } from '@tanstack/react-query';
import type { Listing } from '@threadlog/api/client';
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
    // An `undefined` would replace the default, which tries again after a failure.
    ...(refetchInterval && { refetchInterval }),
  });
}

export function useOpenGates() {
  const { client } = useSession();
  return useListing(['lists', 'gates'], (cursor) => client.gates({ cursor, named: true }), POLL_MS);
}

export function useOpenQuestions() {
  const { client } = useSession();
  return useListing(['lists', 'questions'], (cursor) => client.questions({ cursor }), POLL_MS);
}

export function useAgents() {
  const { client } = useSession();
  return useQuery({
    queryKey: ['agents'],
    queryFn: () => client.agents(),
    refetchInterval: ({ state }) => !state.data?.names.length && POLL_MS,
  }).data;
}

export const refreshLists = (queries: QueryClient) => queries.invalidateQueries({ queryKey: ['lists'] });
