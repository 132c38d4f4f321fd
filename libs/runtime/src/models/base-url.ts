import type { HostedModel } from './options';

/** What each package adds to a base URL. Providers' consoles show an address with it. */
const ENDPOINTS: Record<HostedModel['provider'], RegExp> = {
  anthropic: /\/messages$/,
  openai: /\/(responses|chat\/completions)$/,
  google: /\/models\/[^/]+:(generateContent|streamGenerateContent)$/,
  'openai-compatible': /\/chat\/completions$/,
};

/** The packages append a path to the base, so its query has to be put back after that. */
export function splitBaseURL({ provider, baseURL }: HostedModel): { base?: string; query: string } {
  if (baseURL === undefined) return { query: '' };
  const { origin, pathname, search } = new URL(baseURL);
  const path = pathname.replace(/\/+$/, '').replace(ENDPOINTS[provider], '');
  return { base: origin + path, query: search.slice(1) };
}

/** The pairs stay as they were written, since one may be a signature. Those that the package has set win. */
export function withQuery(address: URL, query: string): URL {
  if (query === '') return address;
  const added = query.split('&').filter((pair) => !address.searchParams.has(pair.split('=')[0] ?? ''));
  const url = new URL(address);
  url.search = [address.search, ...added].filter(Boolean).join('&');
  return url;
}
