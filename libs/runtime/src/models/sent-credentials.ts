// A model object keeps its key to itself, so the key is learnt from the requests that it sends.
// Node announces those on diagnostics channels, for `fetch` and for `node:http`.
import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe } from 'node:diagnostics_channel';
import type { ClientRequest } from 'node:http';
import { chunk } from 'es-toolkit/array';
import { once } from 'es-toolkit/function';
import { LRUCache } from 'lru-cache';
import { credentialsIn } from './credentials';
import type { Header } from './credentials';

/** Some headers differ in every request. A key is in all of them, so it stays among the latest values. */
const MOST_VALUES = 1000;

const sender = new AsyncLocalStorage<SentCredentials>();

/** What one model, or one user's MCP session, has sent that may be a key. */
export class SentCredentials {
  /** False for a model that sends by other means, whose key is then unknown. */
  hasSeenRequest = false;
  private readonly latest: LRUCache<string, true>;

  constructor(mostValues = MOST_VALUES) {
    this.latest = new LRUCache({ max: mostValues });
  }

  get values(): string[] {
    return [...this.latest.keys()];
  }

  /** Notes the requests that `call` sends. */
  during<T>(call: () => T): T {
    listenToRequests();
    return sender.run(this, call);
  }

  note(address: string, headers: Header[]): void {
    this.hasSeenRequest = true;
    for (const value of credentialsIn(address, headers)) this.latest.set(value, true);
  }
}

interface FetchRequest {
  path: string;
  /** Names and values in turn. */
  headers: unknown;
}

const asHeader = ([name, value]: unknown[]): Header => [String(name), String(value)];

const listenToRequests = once(() => {
  subscribe('undici:request:create', (message) => {
    const { path, headers } = (message as { request: FetchRequest }).request;
    if (Array.isArray(headers)) sender.getStore()?.note(path, chunk(headers, 2).map(asHeader));
  });
  subscribe('http.client.request.start', (message) => {
    const { request } = message as { request: ClientRequest };
    sender.getStore()?.note(request.path, Object.entries(request.getHeaders()).map(asHeader));
  });
});
