// When the wake-up of a conversation with work is to come again. Each delivery costs the same, so many come less often.
import { clamp } from 'es-toolkit/math';

export const RECHECK_MS = 1500;

/** With the silence that a takeover needs, the longest stays under the 15 s that are promised. */
export const recheckOfRunning = (running: number) => clamp(running * 5, RECHECK_MS, 5000);

/** However long the queue is, it costs at most 50 deliveries a second. */
export const recheckOfWaiting = (waiting: number) => Math.max(waiting * 20, RECHECK_MS);
