import { attempt } from 'es-toolkit/util';
import { Observable } from '../ui/observable';

// A browser may refuse storage, or have no room. The console then works until the page is closed.

type Name = 'token' | 'theme';

export function recall(name: Name): string | undefined {
  const [, value] = attempt(() => localStorage.getItem(`threadlog.${name}`));
  return value ?? undefined;
}

export function remember(name: Name, value: string | undefined): void {
  const key = `threadlog.${name}`;
  attempt(() => (value === undefined ? localStorage.removeItem(key) : localStorage.setItem(key, value)));
}

/** A value that outlasts a reload. Each tab has its own. */
export function keptInTab<Value>(name: string, initial: Value): Observable<Value> {
  const key = `threadlog.${name}`;
  const [, stored] = attempt(() => JSON.parse(sessionStorage.getItem(key) ?? 'null') as Value | null);
  const kept = new Observable(stored ?? initial);
  kept.subscribe(() =>
    attempt(() => {
      // If there is no room for the new value, an old one must not come back in its place.
      sessionStorage.removeItem(key);
      sessionStorage.setItem(key, JSON.stringify(kept.get()));
    }),
  );
  return kept;
}

export const clearTab = () => void attempt(() => sessionStorage.clear());
