import { QueryCache, QueryClient, QueryClientProvider, useQuery } from '@tanstack/react-query';
import { useEffect, useMemo, useState } from 'react';
import { GatewayClient } from '@threadlog/client';
import { Loaded } from '../ui/states';
import { recall, remember } from './preferences';
import { SessionContext, statusOf } from './session';
import { Shell } from './shell';
import { SignIn } from './sign-in';

/** Nothing else can be sent in a header. */
const TOKEN = /^[\x21-\x7e]+$/;

export function App({ offeredToken }: { offeredToken?: string }) {
  const [token, setToken] = useState(offeredToken ?? recall('token'));
  const [refused, setRefused] = useState(false);
  if (token === undefined || !TOKEN.test(token)) {
    return <SignIn refused={refused || token !== undefined} onToken={setToken} />;
  }
  const end = (wasRefused: boolean) => {
    // A link with a bad token must not sign the user out of their other tabs.
    if (recall('token') === token) remember('token', undefined);
    setRefused(wasRefused);
    setToken(undefined);
  };
  return <SignedIn key={token} token={token} onEnd={end} />;
}

/** Each token has a cache of its own, so the next user sees nothing of the last. */
function SignedIn({ token, onEnd }: { token: string; onEnd: (refused: boolean) => void }) {
  const client = useMemo(() => new GatewayClient({ url: location.origin, token }), [token]);
  const [queries] = useState(
    () =>
      new QueryClient({
        queryCache: new QueryCache({ onError: (error) => statusOf(error) === 401 && onEnd(true) }),
        // A gateway on this machine still answers when the browser believes that it is offline.
        defaultOptions: {
          queries: { networkMode: 'always', retry: false },
          mutations: { networkMode: 'always' },
        },
      }),
  );
  const me = useQuery(
    { queryKey: ['me'], queryFn: () => client.me(), refetchInterval: ({ state }) => !state.data && 2000 },
    queries,
  );
  useEffect(() => {
    if (me.isSuccess) remember('token', token);
  }, [me.isSuccess, token]);
  return (
    <QueryClientProvider client={queries}>
      <Loaded query={me}>
        {({ user_id, admin }) => (
          <SessionContext value={{ client, userId: user_id, admin, signOut: () => onEnd(false) }}>
            <Shell />
          </SessionContext>
        )}
      </Loaded>
    </QueryClientProvider>
  );
}
