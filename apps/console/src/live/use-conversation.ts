import { useQueryClient } from '@tanstack/react-query';
import { useEffect, useMemo, useSyncExternalStore } from 'react';
import { useHealth } from '../health/health';
import { refreshLists } from '../shell/lists';
import { useSession } from '../shell/session';
import { useObserved } from '../ui/observable';
import { LiveConversation } from './live-conversation';

function onVisibilityChange(listener: () => void) {
  document.addEventListener('visibilitychange', listener);
  return () => document.removeEventListener('visibilitychange', listener);
}

/** Without an id it stays empty. */
export function useConversation(id: string | undefined) {
  const { client } = useSession();
  const queries = useQueryClient();
  const live = useMemo(() => new LiveConversation(client, id ?? ''), [client, id]);
  const snapshot = useObserved(live.drawn);

  // A hidden tab gives up its stream, or six of them would hold all of a browser's connections.
  const isHidden = useSyncExternalStore(onVisibilityChange, () => document.hidden);
  const { obstacle, recoveries } = useHealth();
  const isResting = id === undefined || isHidden || obstacle === 'offline' || obstacle === 'log';
  useEffect(() => {
    if (isResting) return undefined;
    const running = new AbortController();
    void live.run(running.signal);
    return () => running.abort();
  }, [live, isResting, recoveries]);

  const { state, gone } = snapshot;
  useEffect(
    () => void refreshLists(queries),
    [queries, gone, state?.conversation.state, state?.conversation.title, state?.gates.length],
  );

  return { ...snapshot, isPaused: isResting, loadOlder: live.loadOlder };
}
