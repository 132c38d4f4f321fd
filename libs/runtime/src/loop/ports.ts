import type { Bus, Clock, Ids, Log, Warner } from '@threadlog/log';
import type { Agents } from '../agents/agents';

export interface EngineMetrics {
  appended(): void;
  /** An append lost its position to another writer. */
  conflicted(): void;
  tookOver(): void;
  slotsChanged(change: 1 | -1): void;
  /** Of the conversations that wait for a slot. */
  queueChanged(change: 1 | -1): void;
  waitedForSlot(seconds: number): void;
  toolRan(tool: string, outcome: 'ok' | 'error' | 'timeout' | 'aborted', seconds: number): void;
}

const ignore = () => {};

export const NO_METRICS: EngineMetrics = {
  appended: ignore,
  conflicted: ignore,
  tookOver: ignore,
  slotsChanged: ignore,
  queueChanged: ignore,
  waitedForSlot: ignore,
  toolRan: ignore,
};

/** All that one engine knows of the world. */
export interface Ports {
  /** New for each engine: one that restarts has lost whatever the last had under way. */
  engineId: string;
  agents: Agents;
  log: Log;
  bus: Bus;
  clock: Clock;
  ids: Ids;
  metrics: EngineMetrics;
  logger: Warner;
}
