import { resolve } from 'node:path';

import type { CheckedMcpServer } from '../config/schema';
import { McpServer } from './server';

/** Agents that name the same server in the same way share one process or session. */
export class McpServers {
  private readonly servers = new Map<string, McpServer>();

  constructor(private readonly configDirectory: string) {}

  get(name: string, options: CheckedMcpServer): McpServer {
    const { command, args, env, cwd = '.', url, headers } = options;
    const address = command
      ? { command, args, env, cwd: resolve(this.configDirectory, cwd) }
      : { url: url ?? '', headers };
    const key = JSON.stringify([name, address]);
    const server = this.servers.get(key) ?? new McpServer(name, address);
    this.servers.set(key, server);
    server.uses.push(options);
    return server;
  }

  start(warn: (message: string) => void): void {
    for (const server of this.servers.values()) server.start(warn);
  }

  async close(): Promise<void> {
    await Promise.all([...this.servers.values()].map((server) => server.close()));
  }
}
