export type ModelServerName =
  'mistral' | 'gemma' | 'deepseek' | 'moonshot' | 'minimax' | 'gemini' | 'openai' | 'groq' | 'cerebras';

/** What a server demands of a request. */
export interface ModelServerRules {
  /** `own`: ids that this model made stay. `plain`: up to 40 letters, digits, "_" and "-". `nine`: 9 letters and digits. */
  callIds: 'own' | 'plain' | 'nine';
  /** A reply must stand between two messages of the user, and after tools' results. */
  alternates: boolean;
  /** How reasoning returns over Chat Completions. */
  reasoning: 'as-given' | 'never' | 'always' | 'never-empty' | 'with-tags';
  /** A call needs Gemini's thought signature. */
  signsCalls: boolean;
  /** The name under which `maxOutputTokens` is sent over Chat Completions. */
  outputLimit: 'max_tokens' | 'max_completion_tokens';
  /** False leaves `temperature` out. */
  takesTemperature: boolean;
  /** False puts the instructions in the user's first message. */
  takesSystem: boolean;
  /** With more tools than this, the model is given a search for them. */
  maxTools: number;
}

interface ModelSettings {
  headers?: Record<string, string>;
  maxOutputTokens?: number;
  temperature?: number;
  /** As in the AI SDK, such as `{ anthropic: { thinking: { type: 'enabled', budgetTokens: 2000 } } }`. */
  providerOptions?: Record<string, Record<string, unknown>>;
  /** Replaces this model's listed price, and any cost that its provider reports. */
  price?: PriceConfig;
  /** False for a model that cannot stream. */
  stream?: boolean;
  /** The types of file that it takes beside text, such as `['image/*']`, or `[]`. By default, those of its provider's API. */
  mediaTypes?: string[];
  /** Replaces the rules that its address and name would choose: a known server's, or single ones. */
  rules?: ModelServerName | Partial<ModelServerRules>;
  /** Whether requests are marked for Anthropic's cache. By default those to Claude are; `true` is for one under an alias. */
  promptCache?: boolean;
}

interface HostedModelConfig extends ModelSettings {
  name: string;
  /** By default, the provider's usual environment variable. `openai-compatible` has none. */
  apiKey?: string;
  /** False for a Chat Completions server that refuses `stream_options`. */
  includeUsage?: boolean;
}

/** A language model from a provider package of AI SDK 6 or 7. */
export interface AiSdkModel {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): unknown;
}

export type ModelConfig =
  | AiSdkModel
  | ({ model: AiSdkModel } & ModelSettings)
  | ({ provider: 'anthropic' | 'openai' | 'google'; baseURL?: string } & HostedModelConfig)
  | ({ provider: 'openai-compatible'; baseURL: string } & HostedModelConfig)
  | {
      provider: 'recorded';
      /** A transcript file, relative to the config module. */
      file: string;
      /** Which of the file's conversations to play, from 0. By default, the first that matches. */
      conversation?: number;
      messagesPath?: string;
      name?: string;
    };

/** USD per million tokens. A cache rate that is left out is the input rate. */
export interface PriceConfig {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}
