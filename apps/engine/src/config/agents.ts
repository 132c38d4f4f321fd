import type { ContextLimit } from '../core/context';
import type { AgentRules, Rules } from '../core/rules';
import type { Model } from '../models/model';
import type { ArgumentSchema } from '../tools/argument-schema';
import type { Tool } from '../tools/tool';
import type { CheckedConfig } from './schema';

export interface Agent extends AgentRules {
  model: Model;
  instructions?: string;
  timeoutMs: number;
  contextLimit: ContextLimit;
  output?: ArgumentSchema;
  skipHistory: boolean;
  tools(): Promise<ReadonlyMap<string, Tool>>;
}

/** The config, checked and ready to run. */
export class Agents {
  readonly rules: Rules;

  constructor(
    private readonly byName: ReadonlyMap<string, Agent>,
    readonly settings: Omit<CheckedConfig, 'agents'>,
    readonly isDemo: boolean,
  ) {
    const [first = 'default'] = byName.keys();
    const defaultAgent = byName.has('default') ? 'default' : first;
    this.rules = {
      agents: byName,
      defaultAgent,
      gateExpiryMs: settings.gateExpiryMs,
      maxDepth: settings.maxDepth,
    };
  }

  /** The log may name an agent that has since left the config. */
  find(name: string): Agent | undefined {
    return this.byName.get(name);
  }

  get(name: string): Agent {
    const agent = this.find(name);
    if (!agent) throw new Error(`The config has no agent "${name}".`);
    return agent;
  }
}
