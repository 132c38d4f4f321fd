import { useState } from 'react';
import type { Shape } from '@threadlog/api';

type Gate = Shape<'ListedGate'>;

export interface SeenGate {
  gate: Gate;
  /** The latest list still has it as open. */
  isListed: boolean;
}

/** Everything that has been open on this page, in the order in which it came. Nothing ever changes its place. */
export function useSeen<Item>(open: Item[], idOf: (item: Item) => string) {
  const [seen, setSeen] = useState(open);
  const known = new Set(seen.map(idOf));
  const fresh = open.filter((item) => !known.has(idOf(item)));
  if (fresh.length > 0) setSeen([...seen, ...fresh]);
  const listed = new Set(open.map(idOf));
  return {
    seen: seen.map((item) => ({ item, isListed: listed.has(idOf(item)) })),
    forgetClosed: () => setSeen(seen.filter((item) => listed.has(idOf(item)))),
  };
}

export function useSeenGates(open: Gate[]) {
  const { seen } = useSeen(open, (gate) => gate.request_id);
  return { gates: seen.map(({ item, isListed }): SeenGate => ({ gate: item, isListed })) };
}
