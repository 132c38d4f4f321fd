import type { NatsLog } from '@threadlog/log-nats';

/** One erasure of many conversations. */
export interface BulkErasure {
  log: NatsLog;
  /** It finds what would go, and changes nothing. */
  isDryRun?: boolean;
  /** Called for each conversation that it has looked at, with the id of one that went. */
  onProgress(done: number, total: number, erasedId?: string): void;
}

/** What went besides conversations, and how many of those had to stay. */
export interface Erased {
  missions: number;
  tokens: number;
  kept: number;
}
