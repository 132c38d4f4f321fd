import type { FileKind } from '@threadlog/events';
import type { UserBudget } from './user-budget';

/** The part of the config that decisions depend on. */
export interface Rules {
  agents: ReadonlyMap<string, AgentRules>;
  defaultAgent: string;
  release?: string;
  gateExpiryMs: number;
  /** Levels of members below the thread's own agent. */
  maxDepth?: number;
  autoApprove?: boolean;
  userBudget?: UserBudget;
  operators?: string[];
}

export interface AgentRules {
  maxSteps: number;
  maxParallel: number;
  maxToolCalls?: number;
  budgetUsd?: number;
  timeoutMs?: number;
  model?: { provider: string; name: string; mediaTypes?: readonly string[] };
}

/** Every model takes a text file, as text. A listed type may end in `/*`. */
export function takesFile(mediaTypes: readonly string[], { charset, media_type }: FileKind): boolean {
  const family = media_type.replace(/\/.*/, '/*');
  return charset !== undefined || mediaTypes.includes(media_type) || mediaTypes.includes(family);
}

/** The log may name an agent that has left the config. */
export const maxParallelOf = (agent: string, { agents }: Rules) => agents.get(agent)?.maxParallel ?? 1;

export const DEFAULT_MAX_DEPTH = 3;

/** One more than this and the thread is taken for the cause of its engines' deaths. */
export const MAX_TAKEOVERS = 5;
