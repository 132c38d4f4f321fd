import type { Transport } from '@modelcontextprotocol/client';
import { LIMITS } from '@threadlog/events';
import type { Fetch } from '../models/http-client';
import { lazy } from '../models/lazy';

export type Address =
  | { command: string; args?: string[]; env?: Record<string, string>; cwd: string }
  | { url: string; fetch: Fetch; headers?: Record<string, string> };

export function transportTo(address: Address, onStderr: (chunk: Buffer) => void): Transport {
  if ('url' in address) {
    const { StreamableHTTPClientTransport } = lazy('@modelcontextprotocol/client');
    const { url, fetch, headers } = address;
    return new StreamableHTTPClientTransport(new URL(url), { fetch, requestInit: { headers } });
  }
  // The client documents that it probes a subclass in place. For its own class it would start one more process.
  class SingleProcess extends lazy('@modelcontextprotocol/client/stdio').StdioClientTransport {}
  const transport = new SingleProcess({
    ...address,
    stderr: 'pipe',
    maxBufferSize: 2 * LIMITS.toolOutputBytes,
  });
  transport.stderr?.on('data', onStderr);
  return transport;
}
