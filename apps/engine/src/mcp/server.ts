import type { CallToolResult, Tool as ListedTool } from '@modelcontextprotocol/client';
import { messageOf } from '@threadlog/service';
import { lazy } from '../lazy';
import { Connection } from './connection';
import type { Address } from './connection';

export class McpUnavailableError extends Error {}

/** One MCP server. Whenever it is needed and found dead, it is started or connected to again. */
export class McpServer {
  warn: (message: string) => void = () => {};
  private listed: readonly ListedTool[] | undefined;
  private current?: { connection: Connection; opened: Promise<void> };
  private isClosed = false;

  constructor(
    readonly name: string,
    private readonly address: Address,
  ) {}

  start(warn: McpServer['warn']): void {
    this.warn = warn;
    this.connect().catch(() => {});
  }

  /** The last list stands while the server is away, so that no name comes to mean another server's tool. */
  async tools(): Promise<readonly ListedTool[]> {
    if (!this.listed) await this.connect();
    return this.listed ?? [];
  }

  async call(name: string, args: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult> {
    for (let isRetry = false; ; isRetry = true) {
      const connection = await this.connect();
      try {
        return await connection.call(name, args, signal);
      } catch (error) {
        if (!isRetry && connection.isSessionUnknown(error)) continue;
        if (error instanceof lazy('@modelcontextprotocol/client').ProtocolError) throw error;
        throw new Error(
          `The MCP server "${this.name}" gave no result (${messageOf(error)}). The call may or may not have taken effect.`,
          { cause: error },
        );
      }
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.current?.connection.close();
  }

  private async connect(): Promise<Connection> {
    if (this.isClosed) throw new McpUnavailableError('The engine is shutting down.');
    if (!this.current?.connection.isUsable) {
      const connection = new Connection(this.address, (tools) => (this.listed = tools));
      this.current = { connection, opened: this.open(connection) };
    }
    const { connection, opened } = this.current;
    await opened;
    return connection;
  }

  private async open(connection: Connection): Promise<void> {
    try {
      await connection.open();
    } catch (error) {
      void connection.close();
      const message = `The MCP server "${this.name}" is unavailable (${messageOf(error)}). Check mcpServers.${this.name} in the config.`;
      if (!this.isClosed) this.warn(`${message} ${connection.startupOutput}`.trim());
      throw new McpUnavailableError(message, { cause: error });
    }
  }
}
