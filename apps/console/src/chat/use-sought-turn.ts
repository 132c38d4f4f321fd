import { useEffect, useState } from 'react';
import { useSearchParams } from 'wouter';
import type { useConversation } from '../live/use-conversation';

const RETRY_MS = 3000;
const LONGEST_PAGE = 200;

/** The turn that `?turn=` names, by its own id or a steer's. Older pages are loaded until it is among them. */
export function useSoughtTurn({ state, loadOlder }: ReturnType<typeof useConversation>) {
  const named = useSearchParams()[0].get('turn')?.toLowerCase();
  const turn = named
    ? state?.turns.find(({ id, steers }) => id === named || steers?.some((steer) => steer.id === named))
    : undefined;
  const isAbsent = Boolean(named && state && !turn);
  const cursor = isAbsent ? state?.next_cursor : undefined;
  // Each page doubles what is held, so a near turn costs little and a far one few requests.
  const limit = Math.min(state?.turns.length || 1, LONGEST_PAGE);
  const [failures, setFailures] = useState(0);
  useEffect(() => {
    if (!cursor) return undefined;
    let timer: ReturnType<typeof setTimeout> | undefined;
    loadOlder(limit).catch(() => (timer = setTimeout(() => setFailures(failures + 1), RETRY_MS)));
    return () => clearTimeout(timer);
  }, [cursor, limit, loadOlder, failures]);
  return { id: turn?.id, isSeeking: Boolean(cursor), isMissing: isAbsent && !cursor };
}
