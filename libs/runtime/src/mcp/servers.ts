import { resolve } from 'node:path';
import type { ThreadContext } from '@threadlog/sdk';
import type { CheckedMcpServer } from './options';
import type { Fetch } from '../models/http-client';
import { Renewals } from './authorization';
import { dependsOnUser, withCredentials } from './credentials';
import type { Network } from './credentials';
import { PersonalSessions } from './personal-sessions';
import { McpServer } from './server';

export type ServerFor = (context: ThreadContext) => McpServer;

/** Agents that name the same server in the same way share one process or session, unless its credentials depend on the user. */
export class McpServers {
  private readonly shared: { key: string; uses: CheckedMcpServer[]; server: McpServer }[] = [];
  private readonly personal: PersonalSessions[] = [];
  private readonly network: Network;

  constructor(
    private readonly configDirectory: string,
    fetch: Fetch,
  ) {
    this.network = { fetch, renewals: new Renewals() };
  }

  get(name: string, options: CheckedMcpServer): ServerFor {
    if (dependsOnUser(options)) {
      const sessions = new PersonalSessions(name, options, this.network);
      this.personal.push(sessions);
      return (context) => sessions.sessionFor(context);
    }
    const server = this.sharedServer(name, options);
    return () => server;
  }

  start(warn: (message: string) => void): void {
    for (const server of this.all()) server.start(warn);
  }

  async close(): Promise<void> {
    await Promise.all(this.all().map((server) => server.close()));
  }

  private all() {
    return [...this.shared.map(({ server }) => server), ...this.personal];
  }

  private sharedServer(name: string, options: CheckedMcpServer): McpServer {
    const { command, args, env, cwd = '.', authProvider } = options;
    const way = command
      ? { address: { command, args, env, cwd: resolve(this.configDirectory, cwd) } }
      : withCredentials(name, options, this.network);
    const key = JSON.stringify([name, way.address]);
    const known = this.shared.find(
      (other) => other.key === key && other.uses[0]?.authProvider === authProvider,
    );
    if (known) {
      known.uses.push(options);
      return known.server;
    }
    const uses = [options];
    const server = new McpServer(name, { ...way, uses, habits: { isLegacy: false, isSlow: false } });
    this.shared.push({ key, uses, server });
    return server;
  }
}
