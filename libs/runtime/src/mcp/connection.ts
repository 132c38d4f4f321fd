import { isDeepStrictEqual } from 'node:util';
import type {
  Client,
  StreamableHTTPClientTransport,
  Transport,
  VersionNegotiationOptions,
} from '@modelcontextprotocol/client';
import { withTimeout } from 'es-toolkit/promise';
import { z } from 'zod';
import { LONGEST_TIMER_MS, sleep, systemClock, within } from '@threadlog/log';
import { lazy } from '../models/lazy';
import { negotiate, refusesRevision } from './negotiation';
import { toolResult } from './result';
import type { McpResult } from './result';
import { transportTo } from './transport';
import type { Address } from './transport';

export interface Call {
  name: string;
  args: Record<string, unknown>;
  signal: AbortSignal;
  onProgress: (report: { progress: number; total?: number; message?: string }) => void;
}

const PATIENCE = { timeout: 30_000 };
const FAREWELL_MS = 5000;
const SUBSCRIBING_MS = 1000;
const ANNOUNCEMENT_LAG_MS = 20;
const STDERR_KEPT = 2000;
const MOST_PAGES = 1000;

/** The client's own `listTools` refuses a whole list for one odd entry, so the entries are left unchecked here. */
const listPage = z.object({
  tools: z.array(z.unknown()),
  nextCursor: z.string().nullish(),
  ttlMs: z.number().catch(0),
});

/** One process, or one HTTP session. */
export class McpConnection {
  /** The end of what the process wrote before it was ready, which says why it never was. */
  startupOutput = '';
  isUsable = true;
  /** The list may differ from the last one that was read, here or over an earlier connection. */
  hasListChanged = false;
  private client!: Client;
  private transport?: Transport;
  private processEnded?: Promise<void>;
  private isReady = false;
  private isRetired = false;
  private callsUnderWay = 0;
  private subscription: 'none' | 'asked' | 'open' = 'none';

  constructor(private readonly address: Address) {}

  get isHttp(): boolean {
    return 'url' in this.address;
  }

  /** Whether it speaks 2026-07-28 or later. */
  get isModern(): boolean {
    return this.client.getProtocolEra() === 'modern';
  }

  get instructions(): string | undefined {
    return this.client.getInstructions();
  }

  /** Whether the server says that it announces changes, and has a way to. */
  get announcesChanges(): boolean {
    if (this.isModern) return this.subscription === 'open';
    return this.offersAnnouncements && (!this.isHttp || this.hasSession);
  }

  private get offersAnnouncements(): boolean {
    return this.client.getServerCapabilities()?.tools?.listChanged === true;
  }

  private get hasSession(): boolean {
    return this.transport?.sessionId !== undefined;
  }

  /**
   * A process gets the handshake first, since an old one may die of a probe, and loses nothing by it if it speaks both.
   * Over HTTP, one that speaks both often has cache hints and announcements only in the new revision.
   */
  async open(isKnownAsLegacy: boolean): Promise<void> {
    await negotiate(this.isHttp && !isKnownAsLegacy, (opening) => this.connect(opening));
    this.client.onclose = () => (this.isUsable = false);
    this.hasListChanged = true;
  }

  /** `ttlMs` is the server's cache hint, or 0 if it gave none. */
  async list(): Promise<{ entries: unknown[]; ttlMs: number }> {
    const maySubscribe = this.isModern && this.offersAnnouncements && this.subscription === 'none';
    // The subscription comes first, so that no change falls between the two.
    if (maySubscribe) await within(systemClock, SUBSCRIBING_MS, this.subscribe());
    this.hasListChanged = false;
    try {
      const pages = this.client.getServerCapabilities()?.tools ? await this.listPages() : [];
      this.isReady = true;
      const ttlMs = Math.min(...pages.map((page) => page.ttlMs));
      return { entries: pages.flatMap(({ tools }) => tools), ttlMs: pages.length > 0 ? ttlMs : 0 };
    } catch (error) {
      // With no session to lose, the next request finds out anew what the server speaks.
      const isStateless = this.isHttp && !this.hasSession;
      if (!this.isReady || isStateless || this.isOutdated(error)) this.isUsable = false;
      this.closeIfDone();
      throw error;
    }
  }

  async call({ name, args, signal, onProgress }: Call, headers: Record<string, string>): Promise<McpResult> {
    this.isReady = true;
    this.callsUnderWay++;
    try {
      // The client's own `callTool` throws away a result that misses the tool's `outputSchema`.
      const request = { method: 'tools/call', params: { name, arguments: args } };
      // The tool's own timeout comes through the signal.
      const options = { signal, timeout: LONGEST_TIMER_MS, onprogress: onProgress, headers };
      const result = await this.client.request(request, toolResult, options);
      // A change that the call made is announced on another stream, which the result may have overtaken.
      const mayLag = this.isHttp && this.announcesChanges && !this.hasListChanged;
      if (mayLag) await sleep(systemClock, ANNOUNCEMENT_LAG_MS);
      return result;
    } catch (error) {
      if (this.isOutdated(error)) this.isUsable = false;
      throw error;
    } finally {
      this.callsUnderWay--;
      this.closeIfDone();
    }
  }

  /** A restarted server refuses the old session before it runs anything: with 404 by the protocol, often with 400. */
  isOutdated(error: unknown): boolean {
    const { SdkHttpError } = lazy('@modelcontextprotocol/client');
    const isSessionUnknown =
      error instanceof SdkHttpError && this.hasSession && [400, 404].includes(error.status);
    return isSessionUnknown || (this.isHttp && refusesRevision(error));
  }

  async close(): Promise<void> {
    this.isUsable = false;
    if (this.isRetired && this.hasSession) {
      const ended = (this.transport as StreamableHTTPClientTransport).terminateSession();
      await withTimeout(() => ended, FAREWELL_MS).catch(() => {});
    }
    await this.transport?.close().catch(() => {});
  }

  /** Tells an HTTP server that the session is over, and closes. Calls that are under way finish first. */
  retire(): void {
    this.isUsable = false;
    this.isRetired = true;
    this.closeIfDone();
  }

  private closeIfDone(): void {
    if (this.callsUnderWay === 0 && !this.isUsable) void this.close();
  }

  private async connect(versionNegotiation: VersionNegotiationOptions): Promise<void> {
    // The process that refused the handshake may hold a lock or a port.
    if (this.processEnded) await within(systemClock, FAREWELL_MS, this.processEnded);
    if (!this.isUsable) throw new Error('the connection was closed');
    const { Client } = lazy('@modelcontextprotocol/client');
    this.client = new Client({ name: 'threadlog', version: '1' }, { versionNegotiation });
    // In the new revision the client would check these two whole, and refuse them for one odd part.
    for (const method of ['tools/list', 'tools/call']) this.client.acceptResultType(method, 'complete');
    this.client.setNotificationHandler('notifications/tools/list_changed', () => {
      this.hasListChanged = true;
    });
    // What a process writes once it is ready may hold a user's content, so it is read and dropped.
    this.transport = transportTo(this.address, (chunk) => {
      if (!this.isReady) this.startupOutput = (this.startupOutput + chunk.toString()).slice(-STDERR_KEPT);
    });
    if (!this.isHttp) this.processEnded = new Promise((resolve) => (this.client.onclose = resolve));
    await this.client.connect(this.transport, PATIENCE);
  }

  /** Without a subscription the list is still read again when it is old, and each reading asks for one anew. */
  private async subscribe(): Promise<void> {
    this.subscription = 'asked';
    try {
      const { closed } = await this.client.listen({ toolsListChanged: true }, PATIENCE);
      this.subscription = 'open';
      void closed.then(() => (this.subscription = 'none'));
    } catch {
      this.subscription = 'none';
    }
  }

  private async listPages(): Promise<z.output<typeof listPage>[]> {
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
    return pages;
  }
}
