import { hash } from 'node:crypto';
import { resolve } from 'node:path';
import type { LanguageModelV3 } from '@ai-sdk/provider';
import { setting } from '@threadlog/service';
import type { Environment } from '@threadlog/service';
import type { CheckedModel, HostedModel } from '../config/model-schema';
import { lazy } from '../lazy';
import { aiSdkModel } from './ai-sdk-model';
import type { CallSettings } from './ai-sdk-model';
import type { Dialect } from './ai-sdk-prompt';
import { demoModel } from './demo';
import type { Model } from './model';
import { modelFetch } from './model-fetch';
import { recordedModel } from './recorded';

export const KEY_VARIABLES = {
  anthropic: ['ANTHROPIC_API_KEY'],
  openai: ['OPENAI_API_KEY'],
  google: ['GOOGLE_GENERATIVE_AI_API_KEY', 'GEMINI_API_KEY'],
  // Its server may be anyone's, so it is never sent a key that was meant for another.
  'openai-compatible': [],
} satisfies Record<HostedModel['provider'], string[]>;

export async function createModel(
  config: CheckedModel,
  configDirectory: string,
  env: Environment,
): Promise<Model> {
  if (config.provider === 'demo') return demoModel;
  if (config.provider === 'recorded')
    return recordedModel({ ...config, file: resolve(configDirectory, config.file) });
  if (config.provider === 'ai-sdk') {
    // An object may come from a version of its package that cannot take arguments as text.
    const dialect = dialectOf(config.model.provider.replace(/\..*/, ''));
    return aiSdkModel(config.model, { ...dialect, takesArgumentsText: false });
  }
  const { provider, maxOutputTokens, temperature, providerOptions } = config;
  const settings = { maxOutputTokens, temperature, providerOptions } as CallSettings;
  return aiSdkModel(connect(config, keyOf(config, env)), dialectOf(provider), settings);
}

function keyOf({ provider, apiKey }: HostedModel, env: Environment): string | undefined {
  const variables: string[] = KEY_VARIABLES[provider];
  const key = apiKey || variables.map((variable) => setting(env, variable)).find(Boolean);
  if (!key && variables.length > 0) throw new Error(`there is no key; set ${variables[0]}, or give apiKey`);
  return key;
}

function connect(config: HostedModel, apiKey: string | undefined): LanguageModelV3 {
  const { name, baseURL, headers } = config;
  const connection = { baseURL, apiKey, headers, fetch: modelFetch };
  switch (config.provider) {
    case 'anthropic':
      return lazy('@ai-sdk/anthropic').createAnthropic(connection)(name);
    case 'openai':
      return lazy('@ai-sdk/openai').createOpenAI(connection).responses(name);
    case 'google':
      return lazy('@ai-sdk/google').createGoogleGenerativeAI(connection)(name);
    case 'openai-compatible': {
      const options = { ...connection, name: config.provider, baseURL: config.baseURL, includeUsage: true };
      return lazy('@ai-sdk/openai-compatible').createOpenAICompatible(options)(name);
    }
  }
}

function dialectOf(provider: string): Dialect {
  return {
    provider,
    takesArgumentsText: provider === 'openai' || provider === 'openai-compatible',
    enforcesOutput: Object.hasOwn(KEY_VARIABLES, provider) && provider !== 'openai-compatible',
    toolName: provider === 'openai' || provider === 'anthropic' ? plainName : (name) => name,
  };
}

/** MCP allows dots and long names, which these providers refuse. */
function plainName(name: string): string {
  if (/^[\w-]{1,64}$/.test(name)) return name;
  return `${name.replace(/[^\w-]/g, '_').slice(0, 55)}_${hash('sha256', name).slice(0, 8)}`;
}
