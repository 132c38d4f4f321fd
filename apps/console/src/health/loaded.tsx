import type { UseInfiniteQueryResult, UseQueryResult } from '@tanstack/react-query';
import { CloudOff } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from '../ui/button';
import { Loading, Problem } from '../ui/states';
import { useHealth } from './health';
import { isPassing, whyNotRead } from './words';

interface Props<Data> {
  query: Pick<UseQueryResult<Data>, 'data' | 'error'> & { isPaused?: boolean };
  /** Shown in place of a list with no items. */
  none?: ReactNode;
  children: (data: Data) => ReactNode;
}

/** What was once loaded stays on the page when a refresh fails. Every query tries again by itself. */
export function Loaded<Data>({ query: { data, error, isPaused }, none, children }: Props<Data>) {
  const { outages } = useHealth();
  const isExplained = outages.length > 0 && (isPaused || isPassing(error));
  // It comes last, so that it moves nothing.
  const problem = error && !isExplained && (
    <Problem>
      {data !== undefined && 'This may be out of date. '}
      {whyNotRead(error)}
    </Problem>
  );
  if (data === undefined) return problem || (isExplained ? <Unknown /> : <Loading />);
  return (
    <>
      {none && Array.isArray(data) && data.length === 0 ? none : children(data)}
      {problem}
    </>
  );
}

export const Unknown = () => (
  <p className="state muted">
    <CloudOff /> Not known right now. It will load by itself.
  </p>
);

/** Says that a list is empty only if the list can be trusted. */
export function IfCurrent({ children }: { children: ReactNode }) {
  const { isCurrent, isChecked } = useHealth();
  if (!isChecked) return <Loading />;
  return isCurrent ? children : <Unknown />;
}

export function ShowMore({ query }: { query: UseInfiniteQueryResult }) {
  if (!query.hasNextPage) return null;
  return (
    <Button disabled={query.isFetchingNextPage} onClick={() => void query.fetchNextPage()}>
      Show more
    </Button>
  );
}
