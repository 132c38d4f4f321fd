import type { FetchOptions } from './types';

const withoutLastSlash = (path: string) => (path.endsWith('/') ? path.slice(0, -1) : path);
const withFirstSlash = (path: string) => (path.startsWith('/') ? path : `/${path}`);

/** The gateway's path and query for a request to the app. Undefined for one that is not under the prefix. */
export function routeOf({ pathname, search }: URL, { prefix, path }: FetchOptions): string | undefined {
  const rest = prefix === undefined ? undefined : under(withoutLastSlash(withFirstSlash(prefix)), pathname);
  if (prefix !== undefined && rest === undefined) return undefined;
  if (path === undefined) return withFirstSlash(rest ?? pathname) + search;
  const route = new URL(`http://threadlog${withFirstSlash(path)}`);
  // What the app wrote in `path` is not the browser's to change.
  const fixed = new Set(route.searchParams.keys());
  for (const [name, value] of new URLSearchParams(search))
    if (!fixed.has(name)) route.searchParams.append(name, value);
  return withFirstSlash(withoutLastSlash(route.pathname) + (rest ?? '')) + route.search;
}

function under(prefix: string, pathname: string): string | undefined {
  return `${pathname}/`.startsWith(`${prefix}/`) ? pathname.slice(prefix.length) : undefined;
}
