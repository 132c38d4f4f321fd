import { useQueryClient } from '@tanstack/react-query';
import { useEffect, useMemo, useSyncExternalStore } from 'react';
import { refreshLists } from '../shell/lists';
import { useSession } from '../shell/session';
import { LiveConversation } from './live-conversation';

function onVisibilityChange(listener: () => void) {
  document.addEventListener('visibilitychange', listener);
  return () => document.removeEventListener('visibilitychange', listener);
}

export function useConversation(id: string) {
  const { client } = useSession();
  const queries = useQueryClient();
  const live = useMemo(() => new LiveConversation(client, id), [client, id]);
  const snapshot = useSyncExternalStore(live.subscribe, live.snapshot);

  // A hidden tab gives up its stream, or six of them would hold all of a browser's connections.
  const isHidden = useSyncExternalStore(onVisibilityChange, () => document.hidden);
  useEffect(() => {
    if (isHidden) return undefined;
    const running = new AbortController();
    void live.run(running.signal);
    return () => running.abort();
  }, [live, isHidden]);

  const { state, offline, gone } = snapshot;
  useEffect(
    () => void refreshLists(queries),
    [queries, offline, gone, state?.conversation.state, state?.conversation.title, state?.gates.length],
  );

  return { ...snapshot, loadOlder: live.loadOlder };
}
