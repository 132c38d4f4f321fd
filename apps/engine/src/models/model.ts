import type { JSONSchema7 } from '@ai-sdk/provider';
import type { Delta } from '@threadlog/events';
import type { Message } from '../core/messages';
import type { ModelReply } from '../core/steps';
import type { Tool } from '../tools/tool';

export interface ModelRequest {
  instructions?: string;
  messages: Message[];
  tools: Pick<Tool, 'name' | 'description' | 'inputSchema'>[];
  outputSchema?: JSONSchema7;
  signal: AbortSignal;
  onDelta: (kind: Delta['kind'], text: string) => void;
}

export type ModelAnswer = Omit<ModelReply, 'provider' | 'model' | 'cost_usd'> & {
  /** What bears on the price beside `usage`. */
  metering?: { isUnreported?: boolean; hourCacheWriteTokens?: number };
};

export interface Model {
  provider: string;
  name: string;
  /** No real model is behind it, so it costs nothing. */
  isScripted?: boolean;
  /** Tools that come with the model. The config's own tools of the same names replace them. */
  tools?: Tool[];
  complete(request: ModelRequest): Promise<ModelAnswer>;
}
