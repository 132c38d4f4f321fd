import { request } from './transport';
import type { ClientOptions, GatewayRequest } from './transport';
import type { HistoryPage, Listing, PendingGate, Thread, ThreadList } from './types';

export interface SendOptions {
  /** The user's active conversation, if absent. */
  threadId?: string;
  agent?: string;
  /** A send that is repeated with the same key is one message. */
  idempotencyKey?: string;
}

export interface GateDecision {
  resolution: 'approved' | 'denied';
  threadId?: string;
  /** Approves this tool for the rest of the conversation. */
  always?: boolean;
  /** Replaces the model's arguments. */
  arguments?: object;
}

/** The gateway's HTTP API. Any answer but a success throws a GatewayError. */
export class GatewayClient {
  constructor(private readonly options: ClientOptions) {}

  newThread(): Promise<Thread> {
    return this.json('POST', '/api/chat/thread/new');
  }

  threads(): Promise<ThreadList> {
    return this.json('GET', '/api/chat/threads');
  }

  send(
    content: string,
    { threadId, agent, idempotencyKey }: SendOptions = {},
  ): Promise<{ message_id: string }> {
    const headers = idempotencyKey === undefined ? undefined : { 'idempotency-key': idempotencyKey };
    return this.json('POST', '/api/chat/send', { body: { content, thread_id: threadId, agent }, headers });
  }

  stop(threadId: string): Promise<{ stopped: boolean }> {
    return this.json('POST', '/api/chat/stop', { body: { thread_id: threadId } });
  }

  history(threadId?: string, page: { limit?: number; before?: string } = {}): Promise<HistoryPage> {
    return this.json('GET', '/api/chat/history', { query: { thread_id: threadId, ...page } });
  }

  gates({ threadId, ...page }: { threadId?: string; limit?: number; cursor?: string } = {}): Promise<
    Listing<PendingGate>
  > {
    return this.json('GET', '/api/gates', { query: { thread_id: threadId, ...page } });
  }

  async resolveGate(gateId: string, { threadId, ...decision }: GateDecision): Promise<void> {
    await this.json('POST', '/api/chat/gate/resolve', {
      body: { request_id: gateId, thread_id: threadId, ...decision },
    });
  }

  private async json<Reply>(
    method: 'GET' | 'POST' | 'DELETE',
    path: string,
    details?: GatewayRequest,
  ): Promise<Reply> {
    return (await (await request(this.options, method, path, details)).json()) as Reply;
  }
}
