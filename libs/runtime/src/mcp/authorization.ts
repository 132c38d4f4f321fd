// The client's transport can take a provider itself. But requests that meet an expired token together would each spend
// the same refresh token, which ends the grant, and the server's `headers` would go to the authorisation server too.
import type { AuthProvider, OAuthClientProvider } from '@modelcontextprotocol/client';
import { systemClock, traceOf, within } from '@threadlog/log';
import { KEEP_ALL } from '@threadlog/redaction';
import type { Fetch } from '../models/http-client';
import { lazy } from '../models/lazy';
import { publicErrorOf } from '../tools/public-error';

export type Provider = AuthProvider | OAuthClientProvider;

const PATIENCE_MS = 30_000;

/** The request has not run. The message quotes nothing that a provider or a server said, which may hold a token. */
export class AuthorizationError extends Error {
  constructor(
    message: string,
    readonly publicMessage?: string,
  ) {
    super(message);
  }
}

/** The client wraps what goes wrong during a probe. */
export function authorizationErrorIn(error: unknown): AuthorizationError | undefined {
  const cause = error instanceof Error ? error.cause : undefined;
  return [error, cause].find((found) => found instanceof AuthorizationError);
}

/** Lets one renewal at a time run for each grant, across all the sessions that use it. */
export class Renewals {
  private readonly last = new Map<string, Promise<unknown>>();

  async inTurn<T>(grant: string, renew: () => Promise<T>): Promise<T> {
    const renewed = Promise.resolve(this.last.get(grant)).then(renew);
    const over = within(systemClock, PATIENCE_MS, renewed).catch(() => {});
    this.last.set(grant, over);
    try {
      return await renewed;
    } finally {
      if (this.last.get(grant) === over) this.last.delete(grant);
    }
  }
}

interface Authorization {
  server: { name: string; url: string };
  provide: () => Provider | undefined | Promise<Provider | undefined>;
  inTurn: (renew: () => Promise<boolean>) => Promise<boolean>;
  /** Is told each token before it is sent. */
  onToken: (token: string) => void;
}

/** Sends the provider's token with each request. If the server refuses it, it is renewed, and the request sent once more. */
export function withAuthorization(fetch: Fetch, { server, provide, inTurn, onToken }: Authorization): Fetch {
  let provided: Promise<Provider | undefined> | undefined;
  const notAuthorized = () => {
    const told = `Access to "${server.name}" has not been authorised, or has run out. Authorise it, and try again.`;
    return new AuthorizationError(told, told);
  };
  const guarded = <T>(work: () => T | Promise<T>): Promise<T> =>
    Promise.resolve()
      .then(work)
      .catch((error: unknown) => {
        const failed = `The authProvider of the MCP server "${server.name}" gave no token (${kindOf(error)}).`;
        throw new AuthorizationError(failed, publicErrorOf(error, KEEP_ALL));
      });

  async function send(provider: Provider, url: string | URL, init?: RequestInit) {
    const token = await guarded(() => tokenOf(provider));
    const headers = new Headers(init?.headers);
    if (token) {
      onToken(token);
      // The error for a value that no header can have would quote it.
      await guarded(() => headers.set('authorization', `Bearer ${token}`));
    }
    return { token, response: await withProofs(fetch, provider)(url, { ...init, headers: [...headers] }) };
  }

  async function sendAuthorized(url: string | URL, init?: RequestInit) {
    provided ??= guarded(provide);
    const provider = await provided;
    if (!provider) throw notAuthorized();
    const first = await send(provider, url, init);
    if (!asksForToken(first.response)) return first.response;
    const renewOnce = async () =>
      (await tokenOf(provider)) !== first.token || renew(provider, first.response, server.url, fetch);
    const isRenewed = await guarded(() => inTurn(renewOnce)).finally(() => discard(first.response));
    if (!isRenewed) throw notAuthorized();
    const { response } = await send(provider, url, init);
    if (!asksForToken(response)) return response;
    discard(response);
    throw notAuthorized();
  }

  return (url, init) =>
    sendAuthorized(url, init).catch((error: unknown) => {
      // A provider may hold the tokens as they were when it was made, so the next request gets a new one.
      if (error instanceof AuthorizationError) provided = undefined;
      throw error;
    });
}

const isOAuth = (provider: Provider): provider is OAuthClientProvider =>
  'tokens' in provider && 'clientInformation' in provider;

async function tokenOf(provider: Provider): Promise<string | undefined> {
  return isOAuth(provider) ? (await provider.tokens())?.access_token : provider.token();
}

function withProofs(fetch: Fetch, provider: Provider): Fetch {
  if (!isOAuth(provider) || !provider.dpop) return fetch;
  return lazy('@modelcontextprotocol/client').withDpopFromProvider(provider)(fetch);
}

function asksForToken(response: Response): boolean {
  if (response.status !== 403) return response.status === 401;
  const { extractWWWAuthenticateParams } = lazy('@modelcontextprotocol/client');
  return extractWWWAuthenticateParams(response).error === 'insufficient_scope';
}

const discard = (response: Response) => void response.body?.cancel().catch(() => {});

/** False if a person has to authorise first. An OAuth provider has then been given the address for that. */
async function renew(provider: Provider, response: Response, url: string, fetch: Fetch): Promise<boolean> {
  const { auth, computeScopeUnion, extractWWWAuthenticateParams, isStrictScopeSuperset } = lazy(
    '@modelcontextprotocol/client',
  );
  const fetchFn: Fetch = async (to, init) => {
    const answer = await fetch(to, { signal: AbortSignal.timeout(PATIENCE_MS), ...init });
    // The client reads an OAuth error only from Node's own class of response.
    return new Response(answer.body, { status: answer.status, headers: [...answer.headers] });
  };
  const serverUrl = new URL(url);
  const lacksScope = response.status === 403;
  if (!isOAuth(provider)) {
    if (lacksScope || !provider.onUnauthorized) return false;
    await provider.onUnauthorized({ response, serverUrl, fetchFn });
    return true;
  }
  const { resourceMetadataUrl, scope: asked } = extractWWWAuthenticateParams(response);
  const granted = (await provider.tokens())?.scope;
  const scope = lacksScope ? computeScopeUnion(granted, asked) : asked;
  // A refresh cannot widen a grant.
  const forceReauthorization = lacksScope && isStrictScopeSuperset(scope, granted);
  const options = { serverUrl, resourceMetadataUrl, scope, forceReauthorization, fetchFn };
  return (await auth(withoutConsole(provider), options)) === 'AUTHORIZED';
}

/** Unless a provider has an `sdkLogger`, the client prints what an authorisation server answered. */
function withoutConsole(provider: OAuthClientProvider): OAuthClientProvider {
  return new Proxy({} as OAuthClientProvider, {
    get(_target, key) {
      if (key === 'sdkLogger') return provider.sdkLogger ?? {};
      const value: unknown = Reflect.get(provider, key);
      return typeof value === 'function' ? (value.bind(provider) as unknown) : value;
    },
  });
}

function kindOf(error: unknown): string {
  const { OAuthError, OAuthErrorCode } = lazy('@modelcontextprotocol/client');
  const knownCodes: string[] = Object.values(OAuthErrorCode);
  return error instanceof OAuthError && knownCodes.includes(error.code) ? error.code : traceOf(error);
}
