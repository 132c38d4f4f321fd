import { isDeepStrictEqual } from 'node:util';
import type { Client, StreamableHTTPClientTransport, Transport } from '@modelcontextprotocol/client';
import { withTimeout } from 'es-toolkit/promise';
import { z } from 'zod';
import { LIMITS } from '@threadlog/events';
import { LONGEST_TIMER_MS } from '@threadlog/log';
import type { Fetch } from '../models/http-client';
import { lazy } from '../models/lazy';
import { toolResult } from './result';
import type { McpResult } from './result';

export type Address =
  | { command: string; args?: string[]; env?: Record<string, string>; cwd: string }
  | { url: string; fetch: Fetch; headers?: HeaderValues | (() => HeaderValues | Promise<HeaderValues>) };

type HeaderValues = Record<string, string>;

const PATIENCE = { timeout: 30_000 };
const FAREWELL_MS = 5000;
const STDERR_KEPT = 2000;
const MOST_PAGES = 1000;

/** The client's own `listTools` refuses a whole list for one odd entry, so the entries are left unchecked here. */
const listPage = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });

/** One process, or one HTTP session. */
export class McpConnection {
  /** The end of what the process wrote before it was ready, which says why it never was. */
  startupOutput = '';
  isUsable = true;
  private readonly client: Client;
  private readonly transport: Transport;
  private isReady = false;
  private isRetired = false;
  private callsUnderWay = 0;
  private readonly listings = { begun: 0, newestDone: 0 };

  constructor(
    address: Address,
    private readonly onTools: (entries: unknown[]) => void,
  ) {
    const { Client } = lazy('@modelcontextprotocol/client');
    // If the new list cannot be had, the last one stands.
    const onChanged = () => void this.refreshTools().catch(() => {});
    this.client = new Client(
      { name: 'threadlog', version: '1' },
      { listChanged: { tools: { autoRefresh: false, onChanged } } },
    );
    this.client.onclose = () => (this.isUsable = false);
    this.transport = this.transportTo(address);
  }

  async open(): Promise<void> {
    await this.client.connect(this.transport, PATIENCE);
    await this.refreshTools();
    this.isReady = true;
  }

  async call(name: string, args: Record<string, unknown>, signal: AbortSignal): Promise<McpResult> {
    this.callsUnderWay++;
    try {
      // The client's own `callTool` throws away a result that misses the tool's `outputSchema`.
      const request = { method: 'tools/call', params: { name, arguments: args } };
      // The tool's own timeout comes through the signal.
      return await this.client.request(request, toolResult, { signal, timeout: LONGEST_TIMER_MS });
    } catch (error) {
      if (this.isSessionUnknown(error)) this.isUsable = false;
      throw error;
    } finally {
      this.callsUnderWay--;
      if (this.callsUnderWay === 0 && !this.isUsable) void this.close();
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
    if (this.isRetired) {
      const ended = (this.transport as StreamableHTTPClientTransport).terminateSession();
      await withTimeout(() => ended, FAREWELL_MS).catch(() => {});
    }
    await this.transport.close().catch(() => {});
  }

  /** Tells an HTTP server that the session is over, and closes. Calls that are under way finish first. */
  retire(): void {
    this.isUsable = false;
    this.isRetired = true;
    if (this.callsUnderWay === 0) void this.close();
  }

  private async refreshTools(): Promise<void> {
    this.listings.begun++;
    const listing = this.listings.begun;
    const entries = this.client.getServerCapabilities()?.tools ? await this.listTools() : [];
    if (listing < this.listings.newestDone) return;
    this.listings.newestDone = listing;
    this.onTools(entries);
  }

  private async listTools(): Promise<unknown[]> {
    const pages: z.output<typeof listPage>[] = [];
    let cursor: string | undefined;
    do {
      if (pages.length === MOST_PAGES) throw new Error(`its list of tools has over ${MOST_PAGES} pages`);
      const params = cursor === undefined ? undefined : { cursor };
      const page = await this.client.request({ method: 'tools/list', params }, listPage, PATIENCE);
      // A server that ignores the cursor gives the same page for ever.
      if (isDeepStrictEqual(page, pages.at(-1))) break;
      pages.push(page);
      cursor = page.nextCursor ?? undefined;
    } while (cursor !== undefined);
    return pages.flatMap(({ tools }) => tools);
  }

  private transportTo(address: Address): Transport {
    if ('url' in address) {
      const { StreamableHTTPClientTransport } = lazy('@modelcontextprotocol/client');
      const { url, fetch, headers } = address;
      const options =
        typeof headers === 'function'
          ? { fetch: fetchWith(fetch, headers) }
          : { fetch, requestInit: { headers } };
      return new StreamableHTTPClientTransport(new URL(url), options);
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

/** The headers are made for each request, so that a token in them may be short-lived. */
function fetchWith(fetch: Fetch, makeHeaders: () => HeaderValues | Promise<HeaderValues>): Fetch {
  return async (url, init) => {
    const headers = new Headers(init?.headers);
    for (const [name, value] of Object.entries(await makeHeaders())) headers.set(name, value);
    return fetch(url, { ...init, headers: [...headers] });
  };
}
