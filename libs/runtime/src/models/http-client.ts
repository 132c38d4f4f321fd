import type { Dispatcher, RequestInit as UndiciRequestInit } from 'undici';
import { lazy } from './lazy';

/** Variables such as keys and proxies, by name. None is empty. The runtime never reads the process's own. */
export type Variables = Readonly<Record<string, string>>;

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

export interface Posted {
  headers: Partial<Record<string, string>>;
  body: string;
  signal?: AbortSignal | null;
}

export type Post = (url: URL, request: Posted) => Promise<Dispatcher.ResponseData>;

/** The connections to models and MCP servers. They honour HTTP_PROXY, HTTPS_PROXY and NO_PROXY. */
export class HttpClient {
  private dispatcher?: Dispatcher;

  constructor(private readonly variables: Variables) {}

  /** Node's own `fetch` may be of another version than the dispatcher, and then refuses it. */
  readonly fetch: Fetch = async (url, init) =>
    lazy('undici').fetch(url, { ...(init as UndiciRequestInit), dispatcher: this.connections() });

  /**
   * One request to a model, whose redirect is left to the caller. It goes round `fetch`, whose streams would add a
   * quarter to the engine's cost, and which gives up after five minutes of silence and refuses ports such as 6000.
   */
  readonly post: Post = async ({ origin, pathname, search }, { headers, body, signal }) => {
    const options = { origin, path: pathname + search, method: 'POST', headersTimeout: 0, bodyTimeout: 0 };
    const connections = this.connections();
    try {
      return await connections.request({ ...options, headers, body, signal });
    } catch (cause) {
      signal?.throwIfAborted();
      // The provider packages know a failed connection by this error of `fetch`, and mark it as worth another try.
      throw new TypeError('fetch failed', { cause });
    }
  };

  async close(): Promise<void> {
    await this.dispatcher?.destroy();
  }

  private connections(): Dispatcher {
    this.dispatcher ??= new (lazy('undici').EnvHttpProxyAgent)({
      httpProxy: this.proxy('HTTP_PROXY'),
      httpsProxy: this.proxy('HTTPS_PROXY'),
      noProxy: this.variable('NO_PROXY') ?? '',
      // Proxies commonly allow a tunnel only to port 443, so plain HTTP is sent as it is.
      proxyTunnel: false,
    });
    return this.dispatcher;
  }

  /** As with curl, the lower-case name wins. */
  private variable(name: string): string | undefined {
    return this.variables[name.toLowerCase()] ?? this.variables[name];
  }

  /** As with curl, a proxy with no scheme speaks HTTP. */
  private proxy(name: string): string {
    const given = this.variable(name);
    if (given === undefined) return '';
    const url = given.includes('://') ? given : `http://${given}`;
    if (URL.canParse(url)) return url;
    throw new Error(`${name} is not a URL. Set it to one such as http://proxy.example:3128.`);
  }
}
