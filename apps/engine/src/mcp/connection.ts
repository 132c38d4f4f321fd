import type { CallToolResult, Client, Tool as ListedTool, Transport } from '@modelcontextprotocol/client';
import { LIMITS } from '@threadlog/events';
import { LONGEST_TIMER_MS } from '../config/schema';
import { lazy } from '../lazy';

export type Address =
  | { command: string; args?: string[]; env?: Record<string, string>; cwd: string }
  | { url: string; headers?: Record<string, string> };

const PATIENCE = { timeout: 30_000 };
const STDERR_KEPT = 2000;

/** One process, or one HTTP session. */
export class Connection {
  /** The end of what the process wrote before it was ready, which says why it never was. */
  startupOutput = '';
  isUsable = true;
  private readonly client: Client;
  private readonly transport: Transport;
  private isReady = false;
  private callsUnderWay = 0;

  constructor(
    address: Address,
    private readonly onTools: (tools: ListedTool[]) => void,
  ) {
    const { Client } = lazy('@modelcontextprotocol/client');
    const onChanged = (_error: unknown, tools: ListedTool[] | null) => tools && onTools(tools);
    this.client = new Client({ name: 'threadlog', version: '1' }, { listChanged: { tools: { onChanged } } });
    this.client.onclose = () => (this.isUsable = false);
    this.transport = this.transportTo(address);
  }

  async open(): Promise<void> {
    await this.client.connect(this.transport, PATIENCE);
    this.onTools((await this.client.listTools(undefined, PATIENCE)).tools);
    this.isReady = true;
  }

  async call(name: string, args: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult> {
    this.callsUnderWay++;
    try {
      // The tool's own timeout comes through the signal.
      return await this.client.callTool({ name, arguments: args }, { signal, timeout: LONGEST_TIMER_MS });
    } catch (error) {
      if (this.isSessionUnknown(error)) this.isUsable = false;
      throw error;
    } finally {
      if (--this.callsUnderWay === 0 && !this.isUsable) void this.close();
    }
  }

  /** A restarted server refuses the old session before it runs anything: with 404 by the protocol, often with 400. */
  isSessionUnknown(error: unknown): boolean {
    const { SdkHttpError } = lazy('@modelcontextprotocol/client');
    return (
      error instanceof SdkHttpError &&
      this.transport.sessionId !== undefined &&
      [400, 404].includes(error.status)
    );
  }

  async close(): Promise<void> {
    this.isUsable = false;
    await this.transport.close().catch(() => {});
  }

  private transportTo(address: Address): Transport {
    if ('url' in address) {
      const { StreamableHTTPClientTransport } = lazy('@modelcontextprotocol/client');
      return new StreamableHTTPClientTransport(new URL(address.url), {
        requestInit: { headers: address.headers },
      });
    }
    const { StdioClientTransport } = lazy('@modelcontextprotocol/client/stdio');
    const transport = new StdioClientTransport({
      ...address,
      stderr: 'pipe',
      maxBufferSize: 2 * LIMITS.toolOutputBytes,
    });
    // What it writes later may hold a user's content, so it is read and dropped.
    transport.stderr?.on('data', (chunk: Buffer) => {
      if (!this.isReady) this.startupOutput = (this.startupOutput + chunk.toString()).slice(-STDERR_KEPT);
    });
    return transport;
  }
}
