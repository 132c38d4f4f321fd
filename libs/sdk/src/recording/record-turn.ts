import { randomUUID } from 'node:crypto';
import { GatewayClient } from '@threadlog/api/client';
import { isUuid } from '@threadlog/events';
import { gatewayAccess } from '@threadlog/service/environment';
import { AiSdkAdapter } from './ai-sdk';
import { Outbox } from './outbox';
import { TurnWriter } from './turn-writer';
import type { LoopEvent } from './turn-writer';
import type { RecordOptions, TurnRecorder } from './types';

/** Starts to record one turn of a loop that runs outside Threadlog. */
export function recordTurn(options: RecordOptions): TurnRecorder {
  const { message, agent, provider, model, retryForMs = 60_000 } = options;
  const usual = gatewayAccess(process.env);
  const { url = usual.url, token = usual.token } = options;
  const conversationId = options.conversationId?.toLowerCase() ?? randomUUID();
  if (!isUuid(conversationId)) throw new TypeError('Cannot record: conversationId must be a UUID.');
  if (typeof message !== 'string') throw new TypeError("Cannot record: message must be the user's text.");
  if (!token) throw new TypeError('Cannot record: pass a token, or set THREADLOG_TOKEN.');
  if (!/^https?:\/\//.test(url))
    throw new TypeError('Cannot record: url must be like http://127.0.0.1:3000.');

  const turnId = randomUUID();
  const to = {
    client: new GatewayClient({ url, token }),
    path: `/api/conversations/${conversationId}/events`,
  };
  const { onFailure = (error) => console.error(`Cannot record turn ${turnId}: ${error.message}`) } = options;
  const outbox = new Outbox({ ...to, turnId, retryForMs, onFailure });
  const named =
    typeof model === 'object'
      ? { provider: provider ?? model.provider, model: model.modelId }
      : { provider, model };
  const writer = new TurnWriter(outbox, { nodeId: agent, ...named });
  const write = (event: LoopEvent) => writer.write(event);
  const aiSdk = new AiSdkAdapter(write);
  const flush = () => outbox.flush();
  const end = (event: LoopEvent) => {
    write(event);
    return flush();
  };

  outbox.open([
    { type: 'MessageReceived', data: { content: message, agent } },
    { type: 'ThreadStarted', data: { agent, ...named } },
  ]);
  return {
    conversationId,
    get turnId() {
      return outbox.turnId;
    },
    onChunk: (chunk) => write({ type: 'chunk', chunk }),
    onReasoning: (chunk) => write({ type: 'chunk', chunk, reasoning: true }),
    onToolStart: (tool) => write({ type: 'tool_start', tool }),
    onToolEnd: (tool) => write({ type: 'tool_end', tool }),
    onToolError: (tool) => write({ type: 'tool_error', tool }),
    onUsage: (usage) => write({ type: 'usage', usage }),
    onDone: () => end({ type: 'done' }),
    onError: (error) => end({ type: 'error', error }),
    onAbort: () => end({ type: 'ThreadStopped' }),
    record: write,
    recordStream(fullStream, { end: mayEnd = true } = {}) {
      const recorded = aiSdk
        .read(fullStream)
        .then((ending) => (mayEnd || ending.type !== 'done' ? end(ending) : flush()));
      recorded.catch(() => {});
      return recorded;
    },
    flush,
  };
}
