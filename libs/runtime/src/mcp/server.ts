import { KEEP_ALL } from '@threadlog/redaction';
import type { Redact } from '@threadlog/redaction';
import { messageOf, sparingWarnings, traceOf } from '@threadlog/log';
import type { CheckedMcpServer } from './options';
import type { ToolOutput } from '../tools/tool';
import { authorizationErrorIn } from './authorization';
import { callFailure, isHeaderMismatch } from './call-failure';
import { McpConnection } from './connection';
import type { Call } from './connection';
import { readList, warningsAbout } from './listing';
import type { ListEntry } from './listing';
import { OfferCache } from './offer-cache';
import type { Offer } from './offer-cache';
import { paramHeaders } from './param-headers';
import { outputOf } from './result';
import type { McpResult } from './result';
import type { Address } from './transport';

export class McpUnavailableError extends Error {
  /** For an end user, if they can mend it. */
  publicMessage?: string;
}

/** What has been learnt of a server, which holds for all its sessions. */
export interface Habits {
  isLegacy: boolean;
  isSlow: boolean;
}

interface Setting {
  address: Address;
  /** The options of each agent that uses it. */
  uses: CheckedMcpServer[];
  habits: Habits;
  /** It serves one user. */
  isPersonal?: boolean;
  /** For whatever the server says, since it may quote the headers that it was sent. */
  redact?: Redact;
}

const FRESH_MS = { least: 1000, withoutHint: 5000, withAnnouncements: 60_000 };

/** One MCP server. Whenever it is needed and found dead, it is started or connected to again. */
export class McpServer {
  readonly offer: OfferCache;
  private readonly redact: Redact;
  private warn: (message: string) => void = () => {};
  private warnings = new Set<string>();
  private current?: { connection: McpConnection; opened: Promise<void> };
  private freshMs = () => 0;
  private isClosed = false;

  constructor(
    readonly name: string,
    private readonly setting: Setting,
  ) {
    this.redact = setting.redact ?? KEEP_ALL;
    const source = {
      read: () => this.readOffer(),
      hasChanged: () => this.current?.connection.isUsable === true && this.current.connection.hasListChanged,
      freshMs: () => this.freshMs(),
    };
    this.offer = new OfferCache(source, setting.habits);
  }

  start(warn: (message: string) => void): void {
    this.warn = sparingWarnings({ warn });
    this.offer.required().catch(() => {});
  }

  async call(call: Call): Promise<ToolOutput> {
    const onProgress: Call['onProgress'] = ({ progress, total, message }) =>
      call.onProgress({ progress, total, message: message && this.redact(message) });
    const result = await this.resultOf({ ...call, onProgress });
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

  /** A call is sent again only after a refusal that came before the tool ran. */
  private async resultOf(call: Call): Promise<McpResult> {
    for (let isRetry = false; ; isRetry = true) {
      const connection = await this.connect();
      const offer = isRetry ? await this.offer.optional() : this.offer.last;
      const listed = offer?.list.find(({ name }) => name === call.name);
      const mirrored = listed && 'mirrored' in listed ? listed.mirrored : [];
      try {
        return await connection.call(call, paramHeaders(mirrored, call.args));
      } catch (error) {
        if (isHeaderMismatch(error)) connection.hasListChanged = true;
        const mayRetry = connection.isOutdated(error) || isHeaderMismatch(error);
        if (isRetry || !mayRetry) throw callFailure(this.name, error, this.redact);
      }
    }
  }

  private async readOffer(): Promise<Offer> {
    for (let isRetry = false; ; isRetry = true) {
      const connection = await this.connect();
      try {
        const { entries, ttlMs } = await connection.list();
        const list = readList(entries, { mirrorsParameters: connection.isHttp && connection.isModern });
        this.warnAbout(list);
        this.freshMs = freshnessOf(connection, ttlMs);
        return { list, instructions: connection.instructions && this.redact(connection.instructions) };
      } catch (error) {
        if (isRetry || !connection.isOutdated(error)) throw this.unavailable(connection, error);
      }
    }
  }

  private async connect(): Promise<McpConnection> {
    if (this.isClosed)
      throw new McpUnavailableError(`The connection to the MCP server "${this.name}" was closed.`);
    if (!this.current?.connection.isUsable) {
      const connection = new McpConnection(this.setting.address);
      this.current = { connection, opened: this.open(connection) };
    }
    const { connection, opened } = this.current;
    await opened;
    return connection;
  }

  private async open(connection: McpConnection): Promise<void> {
    const { habits } = this.setting;
    try {
      await connection.open(habits.isLegacy);
      habits.isLegacy = !connection.isModern;
    } catch (error) {
      void connection.close();
      throw this.unavailable(connection, error);
    }
  }

  /** A warning is given once for as long as it holds, however often the list comes and however many agents use it. */
  private warnAbout(list: readonly ListEntry[]): void {
    const warnings = new Set(this.setting.uses.flatMap((options) => warningsAbout(this.name, list, options)));
    for (const warning of warnings) if (!this.warnings.has(warning)) this.warn(warning);
    this.warnings = warnings;
  }

  /** Warns of it too. */
  private unavailable({ startupOutput }: McpConnection, error: unknown): McpUnavailableError {
    const { isPersonal } = this.setting;
    const unauthorized = authorizationErrorIn(error);
    const told = (cause: string) =>
      unauthorized?.message ??
      `The MCP server "${this.name}" is unavailable (${cause}). Check mcpServers.${this.name} in the config.`;
    const cause = this.redact(messageOf(error));
    // The failure of one user's session may quote their headers, which the log must not.
    const warning = `${told(isPersonal ? traceOf(error) : cause)} ${startupOutput}`.trim();
    const isForUserToMend = isPersonal && unauthorized?.publicMessage !== undefined;
    if (!this.isClosed && !isForUserToMend) this.warn(warning);
    const publicMessage = isForUserToMend ? unauthorized.publicMessage : undefined;
    return Object.assign(new McpUnavailableError(told(cause)), { publicMessage });
  }
}

/** A hint of 0 counts as none: it is what the server packages send unless their user has chosen one. */
function freshnessOf(connection: McpConnection, hintMs: number): () => number {
  const wasAnnouncing = connection.announcesChanges;
  const usualMs = wasAnnouncing && !connection.isModern ? FRESH_MS.withAnnouncements : FRESH_MS.withoutHint;
  const ms = hintMs > 0 ? Math.max(hintMs, FRESH_MS.least) : usualMs;
  return () => {
    const mayHaveMissedChange = !connection.isUsable || (wasAnnouncing && !connection.announcesChanges);
    return mayHaveMissedChange ? Math.min(ms, FRESH_MS.withoutHint) : ms;
  };
}
