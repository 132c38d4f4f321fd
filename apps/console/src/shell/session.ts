import { createContext, useContext } from 'react';
import type { GatewayClient } from '@threadlog/api/client';
import type { Outbox } from '../compose/outbox';
import type { Unsent } from '../compose/unsent';

interface Session {
  client: GatewayClient;
  userId: string;
  tenant?: string;
  admin: boolean;
  isEndUser: boolean;
  unsent: Unsent;
  outbox: Outbox;
  signOut: () => void;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error('This part of the console was drawn before sign-in.');
  return session;
}

export const isOwn = ({ userId, tenant }: Session, owned: { user_id?: string; tenant?: string }) =>
  owned.user_id === userId && owned.tenant === tenant;

/** Leaves no token in the address bar or the Back button's list. */
export function takeTokenFromAddress(): string | undefined {
  const address = new URL(location.href);
  const token = address.searchParams.get('token');
  if (token === null) return undefined;
  address.searchParams.delete('token');
  history.replaceState(null, '', address);
  return token || undefined;
}
