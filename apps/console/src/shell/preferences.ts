type Name = 'token' | 'theme';

/** A browser may refuse storage. The console then works until the page is closed. */
export function recall(name: Name): string | undefined {
  try {
    return localStorage.getItem(`threadlog.${name}`) ?? undefined;
  } catch {
    return undefined;
  }
}

export function remember(name: Name, value: string | undefined): void {
  try {
    if (value === undefined) localStorage.removeItem(`threadlog.${name}`);
    else localStorage.setItem(`threadlog.${name}`, value);
  } catch {
    // As in recall.
  }
}
