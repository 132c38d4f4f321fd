import { onlineManager, QueryCache, QueryClient } from '@tanstack/react-query';
import { health } from './health';
import { isPassing, statusOf } from './words';

const RETRY_MS = 3000;

export function newQueryClient(onTokenRefused: () => void): QueryClient {
  return new QueryClient({
    queryCache: new QueryCache({ onError: (error) => statusOf(error) === 401 && onTokenRefused() }),
    defaultOptions: {
      queries: { retry: false, refetchInterval: ({ state }) => isPassing(state.error) && RETRY_MS },
      mutations: { networkMode: 'always' },
    },
  });
}

/**
 * Pauses the queries during an outage in which they would hang, and so use up the browser's few connections.
 * Reads them all again when any outage ends. Returns the function that ends this.
 */
export function followHealth(queries: QueryClient): () => void {
  // A gateway on this machine still answers when the browser believes that it is offline.
  onlineManager.setEventListener(() => undefined);
  let { recoveries } = health.get();
  const follow = () => {
    const now = health.get();
    onlineManager.setOnline(now.obstacle !== 'offline' && now.obstacle !== 'log');
    if (now.recoveries > recoveries) void queries.cancelQueries().then(() => queries.invalidateQueries());
    recoveries = now.recoveries;
  };
  follow();
  return health.subscribe(follow);
}
