import { withoutCallbackTokens } from '@threadlog/events';
import { redactCredentials, redactSecrets } from '@threadlog/redaction';
import type { Redact } from '@threadlog/redaction';
import type { AgentConfig, Hooks, ThreadContext } from '@threadlog/sdk';
import type { ContextUse } from '../core/context/released';
import type { ContextLimit } from '../core/context/size';
import type { AgentRules, Rules } from '../core/rules';
import { windowKey } from '../core/state';
import type { Conversation } from '../core/state';
import type { McpServers } from '../mcp/servers';
import { demoModel } from '../models/demo';
import type { HttpClient } from '../models/http-client';
import type { Model } from '../models/model';
import type { ArgumentSchema } from '../tools/argument-schema';
import { SendersSchemas } from '../tools/senders-schema';
import type { Tool } from '../tools/tool';
import type { InstructionsPart } from './instructions';
import type { PricedModel } from './priced-model';
import type { AgentOptions, CheckedConfig } from './schema';

export interface Agent extends AgentRules {
  /** Absent if it is chosen for each user. */
  model?: Model;
  /** That model, and then its fallbacks. One that is chosen for each user is undefined. */
  models: (PricedModel | undefined)[];
  /** All of them, as this user gets them. */
  modelsFor(context: ThreadContext): Promise<PricedModel[]>;
  /** The keys of those that are chosen. */
  secretsFor(context: ThreadContext): Promise<string[]>;
  activeTools?: AgentConfig['activeTools'];
  toolSearch: boolean;
  hooks: Hooks;
  hookTimeoutMs: number;
  modelIdleMs?: number;
  compact: boolean;
  members: readonly string[];
  handoffs: readonly string[];
  maxRetries?: number;
  modelRetryMs?: number;
  instructions(context: ThreadContext): Promise<InstructionsPart[]>;
  access?: AgentConfig['access'];
  missions: AgentOptions['missions'];
  memory: boolean;
  modelTimeoutMs: number;
  contextLimit: ContextLimit;
  output?: ArgumentSchema;
  skipHistory: boolean;
  /** Without those of its MCP servers. */
  ownTools: ReadonlyMap<string, Tool>;
  tools(context: ThreadContext): Promise<ReadonlyMap<string, Tool>>;
  /** An optional server has not answered, so the agent may have tools that are not known here. */
  lacksMcpServer(context: ThreadContext): Promise<boolean>;
}

/** The config, checked and ready to run. */
export class Agents {
  readonly rules: Rules;
  readonly sendersSchemas = new SendersSchemas();
  readonly redact: Redact;
  /** For a provider's error, which must not show a key even when redaction is off. */
  readonly redactError: Redact;

  constructor(
    private readonly byName: ReadonlyMap<string, Agent>,
    readonly settings: Omit<CheckedConfig, 'agents'>,
    private readonly connections: { mcpServers: McpServers; http: HttpClient },
    secrets: readonly string[],
  ) {
    const { patterns = [], values = [] } = typeof settings.redact === 'object' ? settings.redact : {};
    const withoutSecrets = redactSecrets([...secrets, ...values], patterns);
    this.redactError = (text) => withoutSecrets(withoutCallbackTokens(text));
    // Whoever reads a token in the log could answer its call, so those go even when redaction is off.
    this.redact = settings.redact ? this.redactError : withoutCallbackTokens;
    const [first = 'default'] = byName.keys();
    const defaultAgent = byName.has('default') ? 'default' : first;
    this.rules = { ...settings, agents: byName, defaultAgent };
  }

  get isDemo(): boolean {
    return this.byName.get('default')?.model === demoModel;
  }

  /** As `redact`, and also for the keys of the models that are chosen for this user. */
  async redactFor(name: string, context: ThreadContext): Promise<Redact> {
    const keys = (await this.find(name)?.secretsFor(context)) ?? [];
    if (keys.length === 0) return this.redact;
    const withoutKeys = redactCredentials(keys);
    return (text) => this.redact(withoutKeys(text));
  }

  /** A server's complaint may quote a key, so it is redacted. */
  startMcpServers(warn: (message: string) => void): void {
    this.connections.mcpServers.start((message) => warn(this.redactError(message)));
  }

  /** Ends the MCP servers, and the connections to models. */
  async close(): Promise<void> {
    await this.connections.mcpServers.close();
    await this.connections.http.close();
  }

  /** The log may name an agent that has since left the config. */
  find(name: string): Agent | undefined {
    return this.byName.get(name);
  }

  /** The ways in which this conversation's requests have been made so far. */
  contextUses({ agents, windows }: Conversation): ContextUse[] {
    return [...agents].flatMap((name) => {
      const agent = this.find(name);
      if (!agent) return [];
      const ofAnyModel = () => windows.filter((_window, key) => key.startsWith(windowKey(name, ''))).values();
      return agent.models
        .flatMap((fixed) =>
          fixed ? windows.get(windowKey(name, fixed.model.name)) : [undefined, ...ofAnyModel()],
        )
        .map((window) => ({ limit: { ...agent.contextLimit, window }, usesSummary: agent.compact }));
    });
  }

  get(name: string): Agent {
    const agent = this.find(name);
    if (!agent) throw new Error(`The config has no agent "${name}".`);
    return agent;
  }
}
