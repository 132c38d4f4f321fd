import { KEEP_ALL } from '@threadlog/redaction';
import type { Redact } from '@threadlog/redaction';
import { messageOf, traceOf } from '@threadlog/log';
import type { CheckedMcpServer } from './options';
import { lazy } from '../models/lazy';
import type { ToolOutput } from '../tools/tool';
import { McpConnection } from './connection';
import type { Address } from './connection';
import { readList, warningsAbout } from './listing';
import type { ListEntry } from './listing';
import { outputOf } from './result';
import type { McpResult } from './result';

export class McpUnavailableError extends Error {}

/** One MCP server. Whenever it is needed and found dead, it is started or connected to again. */
export class McpServer {
  private warn: (message: string) => void = () => {};
  private listed: readonly ListEntry[] | undefined;
  private warnings = new Set<string>();
  private current?: { connection: McpConnection; opened: Promise<void> };
  private isClosed = false;

  constructor(
    readonly name: string,
    private readonly address: Address,
    /** The options of each agent that uses it. */
    readonly uses: CheckedMcpServer[] = [],
    /** For whatever the server says, since it may quote the headers that it was sent. */
    private readonly redact: Redact = KEEP_ALL,
  ) {}

  start(warn: (message: string) => void): void {
    this.warn = warn;
    this.connect().catch(() => {});
  }

  /** The last list stands while the server is away, so that no name comes to mean another server's tool. */
  async tools(): Promise<readonly ListEntry[]> {
    if (!this.listed) await this.connect();
    return this.listed ?? [];
  }

  async call(name: string, args: Record<string, unknown>, signal: AbortSignal): Promise<ToolOutput> {
    const result = await this.resultOf(name, args, signal);
    const output = outputOf(result);
    const text = this.redact(output.text);
    if (result.isError) throw new Error(text || 'The tool reported an error.');
    return { ...output, text };
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.current?.connection.close();
  }

  /** Ends one user's session, once its calls have finished. */
  retire(): void {
    this.isClosed = true;
    this.current?.connection.retire();
  }

  private async resultOf(
    name: string,
    args: Record<string, unknown>,
    signal: AbortSignal,
  ): Promise<McpResult> {
    for (let isRetry = false; ; isRetry = true) {
      const connection = await this.connect();
      try {
        return await connection.call(name, args, signal);
      } catch (error) {
        if (!isRetry && connection.isSessionUnknown(error)) continue;
        const cause = this.redact(messageOf(error));
        const isRefusal = error instanceof lazy('@modelcontextprotocol/client').ProtocolError;
        const unknown = `The MCP server "${this.name}" gave no result (${cause}). The call may or may not have taken effect.`;
        throw new Error(isRefusal ? cause : unknown, { cause: error });
      }
    }
  }

  private async connect(): Promise<McpConnection> {
    if (this.isClosed)
      throw new McpUnavailableError(`The connection to the MCP server "${this.name}" was closed.`);
    if (!this.current?.connection.isUsable) {
      const connection = new McpConnection(this.address, (entries) => this.takeList(readList(entries)));
      this.current = { connection, opened: this.open(connection) };
    }
    const { connection, opened } = this.current;
    await opened;
    return connection;
  }

  /** A warning is given once for as long as it holds, however often the list comes and however many agents use it. */
  private takeList(list: readonly ListEntry[]): void {
    this.listed = list;
    const warnings = new Set(this.uses.flatMap((options) => warningsAbout(this.name, list, options)));
    for (const warning of warnings) if (!this.warnings.has(warning)) this.warn(warning);
    this.warnings = warnings;
  }

  private async open(connection: McpConnection): Promise<void> {
    try {
      await connection.open();
    } catch (error) {
      void connection.close();
      const unavailable = (cause: string) =>
        `The MCP server "${this.name}" is unavailable (${cause}). Check mcpServers.${this.name} in the config.`;
      // The failure of one user's session may quote their headers, which the log must not.
      const isPersonal = 'url' in this.address && typeof this.address.headers === 'function';
      const warning = unavailable(isPersonal ? traceOf(error) : messageOf(error));
      if (!this.isClosed) this.warn(`${warning} ${connection.startupOutput}`.trim());
      throw new McpUnavailableError(unavailable(this.redact(messageOf(error))), { cause: error });
    }
  }
}
