import { createContext, useContext } from 'react';
import { GatewayError } from '@threadlog/client';
import type { GatewayClient } from '@threadlog/client';

interface Session {
  client: GatewayClient;
  userId: string;
  admin: boolean;
  signOut: () => void;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error('This part of the console was drawn before sign-in.');
  return session;
}

/** Leaves no token in the address bar or the Back button's list. */
export function takeTokenFromAddress(): string | undefined {
  const address = new URL(location.href);
  const token = address.searchParams.get('token');
  if (token === null) return undefined;
  address.searchParams.delete('token');
  history.replaceState(null, '', address);
  return token || undefined;
}

/** Undefined when the gateway gave no answer. */
export const statusOf = (error: unknown) => (error instanceof GatewayError ? error.status : undefined);
