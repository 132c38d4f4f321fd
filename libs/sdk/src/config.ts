/** What a tool is told about the call that it serves. */
export interface ToolContext {
  /** Unique in the conversation. */
  callId: string;
  /** The same on every attempt at this call, and different for every other call. */
  idempotencyKey: string;
  /** Aborted on a timeout, a stop, or when the engine loses the thread. */
  signal: AbortSignal;
  userId: string;
  conversationId: string;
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
  approval?: boolean | { check(args: Arguments): boolean | Promise<boolean> }['check'];
  /** Whether the call may run again after a crash. Default false. */
  idempotent?: boolean;
  /** Default 60,000. */
  timeoutMs?: number;
  /** A string is the result as it is, and anything else is JSON. A throw fails the call. */
  execute(args: Arguments, context: ToolContext): unknown;
}

export type ModelConfig =
  | {
      provider: 'openai-compatible';
      name: string;
      baseURL: string;
      apiKey?: string;
      headers?: Record<string, string>;
    }
  | {
      provider: 'recorded';
      /** A transcript file, relative to the config module. */
      file: string;
      /** Which of the file's conversations to play, from 0. By default, the first that matches. */
      conversation?: number;
      messagesPath?: string;
      name?: string;
    };

export interface AgentConfig {
  model: ModelConfig;
  instructions?: string;
  tools?: Record<string, ToolConfig>;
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
  /** Model calls in one run. Default 50. */
  maxSteps?: number;
  /** Calls of one step that run at once. Default 16. */
  maxParallel?: number;
  /** For one model call. Default 600,000. */
  modelTimeoutMs?: number;
}

export interface Config {
  /** A message that names no agent goes to `default`, or else to the first. */
  agents: Record<string, AgentConfig>;
  /** Threads that one engine runs at once. Default 128. */
  concurrency?: number;
  /** Levels of members below a thread's own agent. Default 3. */
  maxDepth?: number;
  /** After this an open gate counts as denied. Default 24 hours. */
  gateExpiryMs?: number;
  /** How long a stopping engine waits for running tools. Default 20,000. */
  drainMs?: number;
}

export function defineConfig(config: Config): Config {
  return config;
}

export function defineTool<Arguments extends Record<string, unknown> = Record<string, unknown>>(
  tool: ToolConfig<Arguments>,
): ToolConfig<Arguments> {
  return tool;
}
