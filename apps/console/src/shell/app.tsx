import { QueryClientProvider, useQuery } from '@tanstack/react-query';
import { useCallback, useEffect, useMemo, useState } from 'react';
import type { Shape } from '@threadlog/api';
import { GatewayClient } from '@threadlog/api/client';
import { Outbox } from '../compose/outbox';
import { Unsent } from '../compose/unsent';
import { Banner } from '../health/banner';
import { Loaded } from '../health/loaded';
import { followHealth, newQueryClient } from '../health/queries';
import { clearTab, recall, remember } from './preferences';
import { SessionContext } from './session';
import { Shell } from './shell';
import { SignIn } from './sign-in';

/** Nothing else can be sent in a header. */
const TOKEN = /^[\x21-\x7e]+$/;
/** Longer than the gateway waits for an engine. */
const REQUEST_TIMEOUT_MS = 12_000;

const signOuts = new BroadcastChannel('threadlog.sign-out');

export function App({ offeredToken }: { offeredToken?: string }) {
  const [token, setToken] = useState(offeredToken ?? recall('token'));
  const [refused, setRefused] = useState(false);
  const forgetUser = useCallback(() => {
    clearTab();
    setRefused(false);
    setToken(undefined);
  }, []);
  useEffect(() => {
    signOuts.addEventListener('message', forgetUser);
    return () => signOuts.removeEventListener('message', forgetUser);
  }, [forgetUser]);

  if (token === undefined || !TOKEN.test(token)) {
    return <SignIn refused={refused || token !== undefined} onToken={setToken} />;
  }
  const signOut = () => {
    remember('token', undefined);
    signOuts.postMessage(null);
    forgetUser();
  };
  // Drafts stay, for a user whose token has only expired. A link with a bad token leaves other tabs alone.
  const onRefused = () => {
    if (recall('token') === token) remember('token', undefined);
    setRefused(true);
    setToken(undefined);
  };
  return <WithToken key={token} token={token} signOut={signOut} onRefused={onRefused} />;
}

/** Each token has a cache of its own, so the next user sees nothing of the last. */
function WithToken({
  token,
  signOut,
  onRefused,
}: {
  token: string;
  signOut: () => void;
  onRefused: () => void;
}) {
  const [client] = useState(
    () => new GatewayClient({ url: location.origin, token, timeoutMs: REQUEST_TIMEOUT_MS }),
  );
  const [queries] = useState(() => newQueryClient(onRefused));
  useEffect(() => followHealth(queries), [queries]);
  const me = useQuery({ queryKey: ['me'], queryFn: () => client.me() }, queries);
  useEffect(() => {
    if (me.isSuccess) remember('token', token);
  }, [me.isSuccess, token]);
  return (
    <QueryClientProvider client={queries}>
      {me.data ? (
        <SignedIn client={client} me={me.data} signOut={signOut} />
      ) : (
        <main className="sign-in">
          <Loaded query={me}>{() => null}</Loaded>
          <Banner />
        </main>
      )}
    </QueryClientProvider>
  );
}

function SignedIn({ client, me, signOut }: { client: GatewayClient; me: Shape<'Me'>; signOut: () => void }) {
  const { user_id: userId, tenant, admin, end_user: isEndUser = false } = me;
  const { unsent, outbox } = useMemo(() => {
    const person = JSON.stringify([userId, tenant]);
    const unsent = new Unsent(person);
    return { unsent, outbox: new Outbox(client, unsent, person) };
  }, [client, userId, tenant]);
  useEffect(() => outbox.start(), [outbox]);
  return (
    <SessionContext value={{ client, userId, tenant, admin, isEndUser, unsent, outbox, signOut }}>
      <Shell />
    </SessionContext>
  );
}
