import { useInfiniteQuery } from '@tanstack/react-query';
import type { Shape } from '@threadlog/api';
import type { Stats } from '@threadlog/api/client';
import { POLL_MS } from '../shell/lists';
import { useSession } from '../shell/session';

const REFRESH_MS = 30_000;

const withPage = (before: Stats, page: Stats): Stats => ({
  ...before,
  tools: [...before.tools, ...page.tools],
  models: [...before.models, ...page.models],
  users: [...before.users, ...page.users],
  releases: before.releases?.concat(page.releases ?? []),
  tenants: before.tenants?.concat(page.tenants ?? []),
});

/** The pages that have been loaded, as one. */
export function useStats(scope: Shape<'StatsQuery'>) {
  const { client } = useSession();
  return useInfiniteQuery({
    queryKey: ['stats', scope],
    queryFn: ({ pageParam: cursor }) => client.stats({ ...scope, cursor }),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    select: ({ pages }) => pages.reduce(withPage),
    refetchInterval: ({ state }) => (state.error ? POLL_MS : REFRESH_MS),
  });
}
