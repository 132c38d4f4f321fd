import type { JSONSchema7 } from '@ai-sdk/provider';
import type { Delta, StoredFile, Usage } from '@threadlog/events';
import type { Message } from '../core/messages';
import type { ModelReply } from '../core/steps';
import type { Tool } from '../tools/tool';

export interface ModelRequest {
  instructions?: string;
  messages: Message[];
  tools: Pick<Tool, 'name' | 'description' | 'inputSchema'>[];
  outputSchema?: JSONSchema7;
  /** No later request begins as this one does, so writing it to a cache would only cost. */
  isOneOff?: boolean;
  /** Its last reply for this step was of no use. */
  isAskedAgain?: boolean;
  /** Undefined for a file that is lost. */
  readFile: (file: StoredFile) => Promise<Buffer | undefined>;
  signal: AbortSignal;
  onDelta: (kind: Delta['kind'], text: string) => void;
  /** Called whenever any part of the answer arrives, with the text, reasoning or arguments in it. */
  onProgress?: (written: string) => void;
  /** Called whenever the answer gets further, which a keep-alive does not make it do. */
  onPhase?: (phase: StreamPhase) => void;
}

/**
 * What a silence from here on would mean.
 * - `writing`: tokens are sent as they are made, so nothing explains it.
 * - `reading`: the stream has begun, and the model reads the prompt.
 * - `withholding`: the server may load its model, or gather what it sends next.
 * - `working`: the model thinks or its provider works, and the API shows nothing of that.
 */
export type StreamPhase = 'writing' | 'reading' | 'withholding' | 'working';

/** What one request used, and what else bears on its price. */
export interface Bill {
  usage: Usage;
  isUnreported?: boolean;
  hourCacheWriteTokens?: number;
  /** What the provider says that it charged, as a decimal. */
  reportedUsd?: string;
}

export type ModelAnswer = Omit<ModelReply, 'provider' | 'model' | 'usage' | 'cost_usd'> & {
  bills: Bill[];
  noAnswer?: NoAnswer;
};

/** Why a reply is neither an answer nor a call. */
export interface NoAnswer {
  cause: string;
  /** Asking again may give one. */
  mayPass: boolean;
  /** What the model must be told for that, after its own reply. */
  correction?: string;
}

export interface Model {
  provider: string;
  name: string;
  /** The types of file that it takes beside text. */
  mediaTypes?: readonly string[];
  maxOutputTokens?: number;
  /** In one request. */
  maxTools?: number;
  /** No real model is behind it, so it costs nothing. */
  isScripted?: boolean;
  /** Its answer comes whole, so silence is no sign of a stall. */
  isUnstreamed?: boolean;
  /** Tools that come with the model. The config's own tools of the same names replace them. */
  tools?: Tool[];
  complete(request: ModelRequest): Promise<ModelAnswer>;
}
