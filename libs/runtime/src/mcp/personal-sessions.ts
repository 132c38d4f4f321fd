import { LRUCache } from 'lru-cache';
import { redactCredentials } from '@threadlog/redaction';
import type { ThreadContext } from '@threadlog/sdk';
import { sparingWarnings } from '@threadlog/log';
import type { CheckedMcpServer, McpHeaders } from './options';
import { soundsSecret } from '../models/credentials';
import type { Fetch } from '../models/http-client';
import { SentCredentials } from '../models/sent-credentials';
import { McpServer } from './server';

const MOST_SESSIONS = 1000;
const IDLE_MS = 5 * 60_000;
/** A session may get a new token for every request, and a server quotes only one that it has just been sent. */
const MOST_SECRETS_KEPT = 100;

/**
 * The sessions of a server whose headers depend on the user. A server may tie a session to the headers that opened it,
 * so each context has its own, with its own list of tools.
 */
export class PersonalSessions {
  private warn: (message: string) => void = () => {};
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
    private readonly headersFor: Extract<McpHeaders, (context: never) => unknown>,
    private readonly fetch: Fetch,
  ) {}

  start(warn: (message: string) => void): void {
    // Every session would otherwise repeat what is wrong with the server's list.
    this.warn = sparingWarnings({ warn });
  }

  sessionFor({ userId, tenant, roles, context, conversationId }: ThreadContext): McpServer {
    const own = structuredClone({ userId, tenant, roles, context, conversationId });
    const key = JSON.stringify(own);
    const known = this.sessions.get(key);
    if (known) return known;
    const sent = new SentCredentials(MOST_SECRETS_KEPT);
    const headers = async () => {
      const made = await this.headersFor(structuredClone(own));
      const secretHeaders = [...new Headers(made)].filter(([name]) => soundsSecret(name));
      sent.note('', secretHeaders);
      return made;
    };
    const address = { url: this.options.url ?? '', fetch: this.fetch, headers };
    const withoutSecrets = (text: string) => redactCredentials(sent.values)(text);
    const session = new McpServer(this.name, address, [this.options], withoutSecrets);
    this.sessions.set(key, session);
    session.start(this.warn);
    return session;
  }

  async close(): Promise<void> {
    await Promise.all([...this.sessions.values()].map((session) => session.close()));
  }
}
