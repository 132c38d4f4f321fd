import type { Dispatcher, RequestInit as UndiciRequestInit } from 'undici';
import { lazy } from './lazy';
import { withPacedBody } from './paced-response';

/** Variables such as keys and proxies, by name. None is empty. The runtime never reads the process's own. */
export type Variables = Readonly<Record<string, string>>;

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

/** The connections to models and MCP servers. They honour HTTP_PROXY, HTTPS_PROXY and NO_PROXY. */
export class HttpClient {
  private dispatcher?: Dispatcher;

  constructor(private readonly variables: Variables) {}

  /** Node's own `fetch` may be of another version than the dispatcher, and then refuses it. */
  readonly fetch: Fetch = async (url, init) =>
    lazy('undici').fetch(url, { ...(init as UndiciRequestInit), dispatcher: this.connections() });

  /**
   * One request, whose redirect is left to the caller. Two rules of `fetch` are for browsers and are lifted: it gives
   * up after five minutes of silence, and it refuses ports such as 6000 and 10080, so it is not shown the port.
   */
  readonly fetchPatiently: Fetch = async (url, init) => {
    const { origin, protocol, hostname, pathname, search } = new URL(url);
    const dispatcher = this.connections().compose(
      (dispatch) => (options, handler) =>
        dispatch({ ...options, origin, headersTimeout: 0, bodyTimeout: 0 }, withPacedBody(handler)),
    );
    const options = { ...(init as UndiciRequestInit), redirect: 'manual' as const, dispatcher };
    return lazy('undici').fetch(`${protocol}//${hostname}${pathname}${search}`, options);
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
