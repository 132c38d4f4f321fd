import { navigate, useSearch } from 'wouter/use-browser-location';

type Filters<Name extends string> = Partial<Record<Name, string>>;

/** Filters that live in the address, so that a reload, a link and the Back button keep them. */
export function useFilters<Name extends string>() {
  // The router's own hook decodes the query once too often for a text that has "%" in it.
  const filters = Object.fromEntries(new URLSearchParams(useSearch())) as Filters<Name>;
  const change = (changes: Filters<Name>) => {
    const all: Filters<string> = { ...Object.fromEntries(new URLSearchParams(location.search)), ...changes };
    const query = new URLSearchParams(
      Object.entries(all).flatMap(([name, value]) => (value ? [[name, value]] : [])),
    );
    navigate(`${location.pathname}${query.size > 0 ? '?' : ''}${query}`);
  };
  return [filters, change] as const;
}
