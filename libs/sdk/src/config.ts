import type { Hooks } from './hooks';
import type { McpServerConfig } from './mcp-config';
import type { ModelConfig, PriceConfig } from './model-config';
import type {
  AiSdkTool,
  ClientToolConfig,
  Identity,
  JsonSchema,
  ThreadContext,
  ToolConfig,
  TypedSchema,
} from './tool-config';

/** A function is called before each step, so that each user may have a model and a key of their own. */
export type ModelChoice = ModelConfig | ((context: ThreadContext) => ModelConfig | Promise<ModelConfig>);

export interface AgentConfig {
  model: ModelChoice;
  /** Each is asked when the one before is in trouble, gives no answer, or has run out of time or credit. */
  fallbackModels?: ModelChoice[];
  /** A function is called before each step. */
  instructions?: string | ((context: ThreadContext) => string | Promise<string>);
  /** Which end users may talk to it: those with one of these roles, or whom the function admits. By default none, or all for `default`. */
  access?: string[] | ((identity: Identity) => boolean | Promise<boolean>);
  tools?: Record<string, ToolConfig | ClientToolConfig | AiSdkTool>;
  /** Before each step: the only tools that it is offered and may run. `*` in a name stands for any characters. */
  activeTools?: (context: ThreadContext) => string[] | Promise<string[]>;
  /** The model gets a tool that searches the others, and is offered those that it has found. Default: only where they are more than its provider takes. */
  toolSearch?: boolean;
  hooks?: Hooks;
  /** For one call of a hook. Default 8,000. */
  hookTimeoutMs?: number;
  mcpServers?: Record<string, McpServerConfig>;
  /** Gives it the mission tools. With `approval`, those that change anything wait for a person. */
  missions?: boolean | { approval: boolean };
  /** Gives it the tools `remember` and `forget`, and shows it the user's notes from their other conversations. */
  memory?: boolean;
  /** Replaces the listed price of its model. */
  price?: PriceConfig;
  /** For one run, members included. No model call begins once it is reached. */
  budgetUsd?: number;
  /** The most further tries that one model gets at a step. Default: 4 after a broken answer, and any number within `modelRetryMs` while its provider is in trouble. */
  maxRetries?: number;
  /** Agents that it may delegate to. Each is a tool of that name, whose `task` is the member's user message. */
  members?: string[];
  /** Agents to which it may hand the conversation over, or `human` for a person. Each is a tool, `transfer_to_<name>`. */
  handoffs?: string[];
  /** What the agents that have this one as a member or a handoff are told of it. */
  description?: string;
  /** Its final answer must be JSON that fits this. */
  output?: TypedSchema<unknown> | JsonSchema;
  /** Streams none of its text to clients. Default false. */
  skipHistory?: boolean;
  /** Earlier turns are left out, whole and oldest first, to keep within this. Default: no limit. */
  maxContextMessages?: number;
  /** Likewise, by the length of their text, and then the oldest steps of the turn itself. Default 400,000. */
  maxContextCharacters?: number;
  /** Has the model summarise the turns and steps that would be left out. Default false. */
  compact?: boolean;
  /** Model calls in one run. Default 50. */
  maxSteps?: number;
  /** Tool calls in one run. A step that would go past it runs none of its calls, and fails the run. */
  maxToolCalls?: number;
  /** Calls of one step that run at once. Default 16. */
  maxParallel?: number;
  /** For one model call, with the retries that follow it at once. Default 600,000. */
  modelTimeoutMs?: number;
  /** How long a step waits for providers that are in trouble. Default: `modelTimeoutMs`. */
  modelRetryMs?: number;
  /** A stream that sends nothing for this long is tried again. Default: 90,000, and longer where a model may think in silence. */
  modelIdleMs?: number;
  /** For one run, with its tools and members, but not the time that it waits for approval or for a result from outside. Default: no limit. */
  timeoutMs?: number;
}

export interface Config {
  /** A message that names no agent goes to `default`, or else to the first. */
  agents: Record<string, AgentConfig>;
  /** Names this version of the config in the log, such as a commit. Default: a hash of its prompts, tools and models. */
  release?: string;
  /** Roles whose holders may take over, answer and assign the conversations of their own tenant. */
  operators?: string[];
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
