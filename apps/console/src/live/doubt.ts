import { createContext } from 'react';

/** Why what an open turn is said to be doing may not be so: it was read a while ago, or no engine does it. */
export type Doubt = 'stale' | 'no-engine' | 'held' | undefined;

export const DoubtContext = createContext<Doubt>(undefined);
