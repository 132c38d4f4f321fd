import { redactCredentials } from '@threadlog/redaction';
import type { Redact } from '@threadlog/redaction';
import type { ThreadContext } from '@threadlog/sdk';
import { soundsSecret } from '../models/credentials';
import type { Fetch } from '../models/http-client';
import { SentCredentials } from '../models/sent-credentials';
import { withAuthorization } from './authorization';
import type { Renewals } from './authorization';
import type { CheckedMcpServer } from './options';
import type { Address } from './transport';

/** A session may get a new token for every request, and a server quotes only one that it has just been sent. */
const MOST_SECRETS_KEPT = 100;

export interface Network {
  fetch: Fetch;
  renewals: Renewals;
}

export const dependsOnUser = ({ headers, authProvider }: CheckedMcpServer) =>
  typeof headers === 'function' || typeof authProvider === 'function';

/** The address of a server over HTTP, with the credentials of one user or of all, and what keeps those out of a text. */
export function withCredentials(
  name: string,
  { url = '', headers, authProvider }: CheckedMcpServer,
  network: Network,
  user?: ThreadContext,
): { address: Address; redact: Redact } {
  const sent = new SentCredentials(MOST_SECRETS_KEPT);
  const context = () => structuredClone(user) as ThreadContext;
  let { fetch } = network;
  if (authProvider) {
    const isOwn = typeof authProvider === 'function';
    const grant = JSON.stringify(isOwn ? [url, user?.tenant, user?.userId] : [url]);
    fetch = withAuthorization(fetch, {
      server: { name, url },
      provide: () => (isOwn ? authProvider(context()) : authProvider),
      inTurn: (renew) => network.renewals.inTurn(grant, renew),
      onToken: (token) => sent.note('', [['authorization', token]]),
    });
  }
  const redact = (text: string) => redactCredentials(sent.values)(text);
  if (typeof headers !== 'function') return { address: { url, fetch, headers }, redact };

  /** The headers are made for each request, so that a token in them may be short-lived. */
  const fetchWithHeaders: Fetch = async (to, init) => {
    const made = [...new Headers(await headers(context()))];
    const secretHeaders = made.filter(([header]) => soundsSecret(header));
    sent.note('', secretHeaders);
    const all = new Headers(init?.headers);
    for (const [header, value] of made) all.set(header, value);
    return fetch(to, { ...init, headers: [...all] });
  };
  return { address: { url, fetch: fetchWithHeaders }, redact };
}
