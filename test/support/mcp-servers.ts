import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { testAgent } from '@threadlog/testing';
import { LoopbackServer } from './loopback-server';
import { shop } from './mcp-shop';

export const UNUSED_MODEL = { provider: 'anthropic', name: 'claude-sonnet-4-5' };

/** The shop over HTTP. Its `kind` is `current` (only 2026-07-28), `both`, `previous` or `previous, stateless`. */
class HttpShop extends LoopbackServer {
  added = [];
  requests = [];
  /** Answers in the server's place if it gives true. */
  intercept = undefined;
  sessions = new Map();
  server = createServer((request, response) => void this.serve(request, response));

  constructor(kind, state) {
    super();
    Object.assign(this, state);
    this.become(kind);
  }

  become(kind) {
    this.kind = kind;
    const legacy = kind === 'current' ? 'reject' : 'stateless';
    this.handler = createMcpHandler(() => shop(kind, this, () => this.announce()), { legacy });
  }

  announce() {
    this.handler.notify.toolsChanged();
  }

  count(method) {
    return this.requests.filter(({ body }) => body?.method === method).length;
  }

  async serve(request, response) {
    const sent = await readText(request);
    const body = sent ? JSON.parse(sent) : undefined;
    const seen = { method: request.method, headers: request.headers, body };
    this.requests.push(seen);
    if (await this.intercept?.(seen, response)) return;
    if (!this.kind.startsWith('previous')) return toNodeHandler(this.handler)(request, response, body);
    const transport = this.sessions.get(request.headers['mcp-session-id']) ?? (await this.newTransport());
    await transport.handleRequest(request, response, body);
  }

  async newTransport() {
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: this.kind === 'previous' ? randomUUID : undefined,
      onsessioninitialized: (id) => this.sessions.set(id, transport),
    });
    await shop('previous', this).connect(transport);
    return transport;
  }
}

export const stdioShop = (...args) => ({
  command: process.execPath,
  args: [join(__dirname, 'mcp-shop.js'), ...args],
});

export const answerJson = (response, status, body, headers) =>
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));

/** Servers and chats that end with their test. `skip` moves the clock by which lists grow old; timers stay real. */
export function useMcp() {
  const warnings = [];
  let endings = [];
  let aheadMs = 0;
  beforeEach(() => {
    warnings.length = 0;
    jest.spyOn(console, 'warn').mockImplementation((...words) => warnings.push(words.join(' ')));
    const now = performance.now.bind(performance);
    jest.spyOn(performance, 'now').mockImplementation(() => now() + aheadMs);
  });
  afterEach(async () => {
    for (const end of endings.reverse()) await end();
    endings = [];
    jest.restoreAllMocks();
  });
  const atEnd = (end) => endings.push(end);

  return {
    warnings,
    atEnd,
    skip: (ms) => (aheadMs += ms),
    async httpShop(kind, state) {
      const server = await new HttpShop(kind, state).start();
      atEnd(() => server.stop());
      return server;
    },
    async chat(agent, model) {
      const chat = await testAgent({ agents: { default: { model: UNUSED_MODEL, ...agent } } }, { model });
      atEnd(chat.close);
      return chat;
    },
  };
}

/** A step with one call. */
export const calls = (name, args = {}) => ({ calls: [[name, args]] });
export const outcomes = (turn) => turn.calls.map(({ output, error }) => output ?? `error: ${error}`);
