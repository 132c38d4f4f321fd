import { LRUCache } from 'lru-cache';
import type { ThreadContext } from '@threadlog/sdk';
import { sparingWarnings } from '@threadlog/log';
import type { CheckedMcpServer } from './options';
import { withCredentials } from './credentials';
import type { Network } from './credentials';
import { McpServer } from './server';
import type { Habits } from './server';

const MOST_SESSIONS = 1000;
const IDLE_MS = 5 * 60_000;

/**
 * The sessions of a server whose credentials depend on the user. A server may tie a session to those that opened it,
 * so each context has its own, with its own list of tools.
 */
export class PersonalSessions {
  private warn: (message: string) => void = () => {};
  private readonly habits: Habits = { isLegacy: false, isSlow: false };
  private readonly sessions = new LRUCache<string, McpServer>({
    max: MOST_SESSIONS,
    ttl: IDLE_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: (session) => session.retire(),
  });

  constructor(
    private readonly name: string,
    private readonly options: CheckedMcpServer,
    private readonly network: Network,
  ) {}

  start(warn: (message: string) => void): void {
    // Every session would otherwise repeat what is wrong with the server's list.
    this.warn = sparingWarnings({ warn });
  }

  sessionFor({ userId, tenant, roles, context, conversationId }: ThreadContext): McpServer {
    // A session outlives its message, and credentials must not rest on what a client chose.
    const own = structuredClone({ userId, tenant, roles, context, conversationId, page: {} });
    const key = JSON.stringify(own);
    const known = this.sessions.get(key);
    if (known) return known;
    const { name, options, network, habits } = this;
    const way = withCredentials(name, options, network, own);
    const session = new McpServer(name, { ...way, uses: [options], habits, isPersonal: true });
    this.sessions.set(key, session);
    session.start(this.warn);
    return session;
  }

  async close(): Promise<void> {
    await Promise.all([...this.sessions.values()].map((session) => session.close()));
  }
}
