import { randomUUID } from 'node:crypto';

/** New for each process: an engine that restarts has lost whatever the last one had under way. */
export const engineId = randomUUID();
