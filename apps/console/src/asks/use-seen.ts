import { useState } from 'react';
import type { Shape } from '@threadlog/api';

type Gate = Shape<'ListedGate'>;

export interface SeenGate {
  gate: Gate;
  /** The latest list still has it as open. */
  isListed: boolean;
}

/** Every gate that has been open on this page, in the order in which they came. None ever changes its place. */
export function useSeenGates(open: Gate[]) {
  const [seen, setSeen] = useState(open);
  const known = new Set(seen.map((gate) => gate.request_id));
  const fresh = open.filter((gate) => !known.has(gate.request_id));
  if (fresh.length > 0) setSeen([...seen, ...fresh]);
  const listed = new Set(open.map((gate) => gate.request_id));
  return {
    gates: seen.map((gate): SeenGate => ({ gate, isListed: listed.has(gate.request_id) })),
    forgetClosed: () => setSeen(seen.filter((gate) => listed.has(gate.request_id))),
  };
}
