import type { UseInfiniteQueryResult } from '@tanstack/react-query';
import { Problem } from './states';

export function ShowMore({ query }: { query: UseInfiniteQueryResult }) {
  const more = () => void query.fetchNextPage();
  if (query.isFetchNextPageError) return <Problem retry={more}>{query.error.message}</Problem>;
  if (!query.hasNextPage) return null;
  return (
    <button type="button" className="button" disabled={query.isFetchingNextPage} onClick={more}>
      Show more
    </button>
  );
}
