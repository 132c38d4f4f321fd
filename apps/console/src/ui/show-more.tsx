import type { UseInfiniteQueryResult } from '@tanstack/react-query';
import { Problem } from './states';
import { Button } from './button';

export function ShowMore({ query }: { query: UseInfiniteQueryResult }) {
  const more = () => void query.fetchNextPage();
  if (query.isFetchNextPageError) return <Problem retry={more}>{query.error.message}</Problem>;
  if (!query.hasNextPage) return null;
  return (
    <Button disabled={query.isFetchingNextPage} onClick={more}>
      Show more
    </Button>
  );
}
