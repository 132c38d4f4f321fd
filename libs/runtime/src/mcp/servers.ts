import { resolve } from 'node:path';
import type { ThreadContext } from '@threadlog/sdk';
import type { CheckedMcpServer } from './options';
import type { Fetch } from '../models/http-client';
import { PersonalSessions } from './personal-sessions';
import { McpServer } from './server';

export type ServerFor = (context: ThreadContext) => McpServer;

/** Agents that name the same server in the same way share one process or session, unless its headers depend on the user. */
export class McpServers {
  private readonly shared = new Map<string, McpServer>();
  private readonly personal: PersonalSessions[] = [];

  constructor(
    private readonly configDirectory: string,
    private readonly fetch: Fetch,
  ) {}

  get(name: string, options: CheckedMcpServer): ServerFor {
    const { command, args, env, cwd = '.', url, headers } = options;
    if (typeof headers === 'function') {
      const sessions = new PersonalSessions(name, options, headers, this.fetch);
      this.personal.push(sessions);
      return (context) => sessions.sessionFor(context);
    }
    const address = command
      ? { command, args, env, cwd: resolve(this.configDirectory, cwd) }
      : { url: url ?? '', fetch: this.fetch, headers };
    const key = JSON.stringify([name, address]);
    const server = this.shared.get(key) ?? new McpServer(name, address);
    this.shared.set(key, server);
    server.uses.push(options);
    return () => server;
  }

  start(warn: (message: string) => void): void {
    for (const server of [...this.shared.values(), ...this.personal]) server.start(warn);
  }

  async close(): Promise<void> {
    await Promise.all([...this.shared.values(), ...this.personal].map((server) => server.close()));
  }
}
