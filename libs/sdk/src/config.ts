/** Whom an agent works for. `roles` and `context` are empty unless an end user sent the message. */
export interface Identity {
  userId: string;
  tenant?: string;
  roles: string[];
  /** The claims that THREADLOG_JWT_CONTEXT_CLAIMS names, or the header Threadlog-Context. */
  context: Record<string, unknown>;
}

/** It is stored with the message, so it is the same for every step, call and member of a thread. */
export interface ThreadContext extends Identity {
  conversationId: string;
}

/** What a tool is told about the call that it serves. */
export interface ToolContext extends ThreadContext {
  /** Unique in the conversation. */
  callId: string;
  /** The run of the agent that made the call: the `execution_id` of its events. */
  executionId: string;
  /** The same on every attempt at this call, also after a restore, and different for every other call. */
  idempotencyKey: string;
  /** Aborted on a timeout, a stop, or when the engine loses the thread; for an idempotent tool, once its call is closed. */
  signal: AbortSignal;
  /** With `wait: 'callback'`: the job posts its result to `/api/callbacks/<token>`. */
  callbackToken?: string;
  /** The W3C Trace Context headers that came with the message, if any did. */
  traceparent?: string;
  tracestate?: string;
  /** That `traceparent`, but naming the span that `threadlog otel` gives this call. Send it on to nest work under the call. */
  callTraceparent?: string;
}

/** An error whose message is meant for the customer. End users are shown no other error's text. */
export class PublicError extends Error {
  override name = 'PublicError';
  /** The engine looks for this property, so any error may have it. */
  readonly publicMessage: string = this.message;
}

/** A zod schema, or one from another library that implements Standard Schema. */
export interface TypedSchema<Arguments> {
  readonly '~standard': { readonly types?: { readonly output: Arguments } | undefined };
}

export type JsonSchema = Record<string, unknown>;

export interface ToolConfig<Arguments = Record<string, unknown>> {
  description?: string;
  parameters?: TypedSchema<Arguments> | JsonSchema;
  /** Whether a person must approve the call first. Default false. */
  approval?:
    boolean | { check(args: Arguments, context: ThreadContext): boolean | Promise<boolean> }['check'];
  /** Roles, of which an approver needs one. The owner may then not decide. Every call waits, unless `approval` is a function. */
  approvers?: string[];
  /** Change it when the same arguments come to mean something else. A call that was approved under another never runs. */
  version?: string | number;
  /** Whether the call may run again after a crash. Default false. */
  idempotent?: boolean;
  /** Default 60,000. */
  timeoutMs?: number;
  /** A string is the result as it is, and anything else is JSON. A generator's is its last value. A throw fails the call. */
  execute(args: Arguments, context: ToolContext): unknown;
  /** `execute` only starts a job, and the call waits until that posts the result with `context.callbackToken`. */
  wait?: 'callback';
  /** How long the call waits before it fails as `timeout`. Default 24 hours. */
  waitMs?: number;
}

/** A tool that the front end carries out, such as a question to the user. */
export interface ClientToolConfig<Arguments = Record<string, unknown>> extends Pick<
  ToolConfig<Arguments>,
  'description' | 'parameters' | 'approval' | 'approvers' | 'version' | 'waitMs'
> {
  wait: 'client';
  execute?: undefined;
}

export type ModelServerName =
  'mistral' | 'gemma' | 'deepseek' | 'moonshot' | 'minimax' | 'gemini' | 'openai' | 'groq' | 'cerebras';

/** What a server demands of the history in a request. */
export interface ModelServerRules {
  /** `own`: ids that this model made stay. `plain`: up to 40 letters, digits, "_" and "-". `nine`: 9 letters and digits. */
  callIds: 'own' | 'plain' | 'nine';
  /** A reply must stand between two messages of the user, and after tools' results. */
  alternates: boolean;
  /** How reasoning returns over Chat Completions. */
  reasoning: 'as-given' | 'never' | 'always' | 'never-empty' | 'with-tags';
  /** A call needs Gemini's thought signature. */
  signsCalls: boolean;
}

interface HostedModelConfig {
  name: string;
  /** By default, the provider's usual environment variable. `openai-compatible` has none. */
  apiKey?: string;
  headers?: Record<string, string>;
  maxOutputTokens?: number;
  temperature?: number;
  /** As in the AI SDK, such as `{ anthropic: { thinking: { type: 'enabled', budgetTokens: 2000 } } }`. */
  providerOptions?: Record<string, Record<string, unknown>>;
  /** Replaces this model's listed price. */
  price?: PriceConfig;
  /** False for a model that cannot stream. */
  stream?: boolean;
  /** False for a Chat Completions server that refuses `stream_options`. */
  includeUsage?: boolean;
  /** The types of file that it takes beside text, such as `['image/*']`, or `[]`. By default, those of its provider's API. */
  mediaTypes?: string[];
  /** Replaces the rules that its address and name would choose: a known server's, or single ones. */
  rules?: ModelServerName | Partial<ModelServerRules>;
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

type ToolPolicy = Pick<ToolConfig, 'approval' | 'approvers' | 'version' | 'idempotent' | 'timeoutMs'>;

export type McpServerConfig = ToolPolicy & {
  /** The only tools that the agent gets, by the server's own names for them. Default: all. */
  include?: string[];
  /** Tools that it does not get, even if `include` names them. */
  exclude?: string[];
  /** Settings for single tools, by the server's own names for them. */
  tools?: Record<string, ToolPolicy>;
} & (
    | { command: string; args?: string[]; env?: Record<string, string>; cwd?: string }
    | {
        url: string;
        /** With a function, each user's conversation has a session of its own. It is called for every request. */
        headers?:
          | Record<string, string>
          | ((context: ThreadContext) => Record<string, string> | Promise<Record<string, string>>);
      }
  );

/** USD per million tokens. A cache rate that is left out is the input rate. */
export interface PriceConfig {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

export interface AgentConfig {
  model: ModelConfig;
  /** Each is asked when the retries, the time or the account of the one before have run out. */
  fallbackModels?: ModelConfig[];
  /** A function is called before each step. */
  instructions?: string | ((context: ThreadContext) => string | Promise<string>);
  /** Which end users may talk to it: those with one of these roles, or whom the function admits. By default none, or all for `default`. */
  access?: string[] | ((identity: Identity) => boolean | Promise<boolean>);
  tools?: Record<string, ToolConfig | ClientToolConfig>;
  mcpServers?: Record<string, McpServerConfig>;
  /** Gives it the mission tools. With `approval`, those that change anything wait for a person. */
  missions?: boolean | { approval: boolean };
  /** Replaces the listed price of its model. */
  price?: PriceConfig;
  /** For one run, members included. No model call begins once it is reached. */
  budgetUsd?: number;
  /** Further tries at a model call after a 429, a 5xx or a dropped stream. Default 4. */
  maxRetries?: number;
  /** Agents that it may delegate to. Each is a tool of that name, whose `task` is the member's user message. */
  members?: string[];
  /** What the agents that have this one as a member are told of it. */
  description?: string;
  /** Its final answer must be JSON that fits this. */
  output?: TypedSchema<unknown> | JsonSchema;
  /** Streams none of its text to clients. Default false. */
  skipHistory?: boolean;
  /** Earlier turns are left out, whole and oldest first, to keep within this. Default: no limit. */
  maxContextMessages?: number;
  /** Likewise, by the length of their text. Default 400,000. */
  maxContextCharacters?: number;
  /** Has the model summarise the turns that would be left out. Default false. */
  compact?: boolean;
  /** Model calls in one run. Default 50. */
  maxSteps?: number;
  /** Tool calls in one run. A step that would go past it runs none of its calls, and fails the run. */
  maxToolCalls?: number;
  /** Calls of one step that run at once. Default 16. */
  maxParallel?: number;
  /** For one model call, with its retries. Default 600,000. */
  modelTimeoutMs?: number;
  /** A stream that sends nothing for this long is tried again. Default: no limit. */
  modelIdleMs?: number;
  /** For one run, with its tools and members, but not the time that it waits for approval or for a result from outside. Default: no limit. */
  timeoutMs?: number;
}

export interface Config {
  /** A message that names no agent goes to `default`, or else to the first. */
  agents: Record<string, AgentConfig>;
  /** For each user, in each UTC day or month. No step begins once it is reached, and steps under way count with the most that they may cost. */
  userBudget?: { usd: number; per: 'day' | 'month' };
  /** Threads that one engine runs at once. Default 1,000. */
  concurrency?: number;
  /** How many of those one end user may have. Default 32. */
  userConcurrency?: number;
  /** The size of the large conversations, with their files, that one engine runs at once. Default 256 MiB. */
  concurrencyBytes?: number;
  /** More to remove from tool outputs and errors, or `false` to remove nothing. */
  redact?: boolean | { patterns?: RegExp[]; values?: string[] };
  /** Levels of members below a thread's own agent. Default 3. */
  maxDepth?: number;
  /** For development: every call runs without waiting for approval. Default false. */
  autoApprove?: boolean;
  /** After this an open gate counts as denied. Default 24 hours. */
  gateExpiryMs?: number;
  /** How long a stopping engine waits for running tools. Default: until each has had its `timeoutMs`. */
  drainMs?: number;
}

export function defineConfig(config: Config): Config {
  return config;
}

export function defineTool<Arguments extends Record<string, unknown> = Record<string, unknown>>(
  tool: ClientToolConfig<Arguments>,
): ClientToolConfig<Arguments>;
export function defineTool<Arguments extends Record<string, unknown> = Record<string, unknown>>(
  tool: ToolConfig<Arguments>,
): ToolConfig<Arguments>;
export function defineTool(tool: ToolConfig | ClientToolConfig): ToolConfig | ClientToolConfig {
  return tool;
}
