import { createContext } from 'react';
import type { CallProgress } from '@threadlog/events';

/** The latest report of each call of the open turn. It is in no table, so only the stream brings it. */
export const ProgressContext = createContext<CallProgress[]>([]);
