import { hash } from 'node:crypto';
import { resolve } from 'node:path';
import type { LanguageModelV3 } from '@ai-sdk/provider';
import { mapKeys } from 'es-toolkit/object';
import { sortedJson } from '@threadlog/turn';
import type { CheckedModel, HostedModel, ModelObject } from './options';
import { lazy } from './lazy';
import { AiSdkModel } from './ai-sdk-model';
import { splitBaseURL } from './base-url';
import { credentialsIn } from './credentials';
import type { HttpClient, Variables } from './http-client';
import { guardOfKeys, guardOfModelObject } from './key-guard';
import type { Model } from './model';
import { modelFetch } from './model-fetch';
import { recordedModel } from './recorded';
import type { RecordingFiles } from './recorded';
import type { CallSettings } from './request/call-options';
import { rulesFor, SERVERS, USUAL_RULES } from './request/server-rules';

export const KEY_VARIABLES = {
  anthropic: ['ANTHROPIC_API_KEY'],
  openai: ['OPENAI_API_KEY'],
  google: ['GOOGLE_GENERATIVE_AI_API_KEY', 'GEMINI_API_KEY'],
  // Its server may be anyone's, so it is never sent a key that was meant for another.
  'openai-compatible': [],
} satisfies Record<HostedModel['provider'], string[]>;

/** What the models of one config share. */
export interface ModelSurroundings {
  configDirectory: string;
  variables: Variables;
  http: HttpClient;
  recordings: RecordingFiles;
}

export async function createModel(config: CheckedModel, surroundings: ModelSurroundings): Promise<Model> {
  const { configDirectory, variables, http, recordings } = surroundings;
  if (config.provider === 'built-in') return config.model;
  if (config.provider === 'recorded')
    return recordedModel({ ...config, file: resolve(configDirectory, config.file) }, recordings);
  if (config.provider === 'ai-sdk') {
    const { model } = config;
    const provider = model.provider.replace(/\..*/, '');
    const options = optionsOf(config);
    const rules = { ...rulesFor(model.provider, provider, model.modelId), ...options.fixedRules };
    const server = { provider, api: model.provider, rules, isModelObject: true };
    const keyGuard = guardOfModelObject(variables, credentialsIn('', Object.entries(config.headers ?? {})));
    const settings = { ...options.settings, headers: config.headers };
    return new AiSdkModel(model, server, { ...options, settings, keyGuard });
  }
  const { provider, name } = config;
  const apiKey = keyOf(config, variables);
  const model = connect(config, apiKey, http);
  const options = optionsOf(config);
  const address = provider === 'openai-compatible' ? new URL(config.baseURL).hostname : provider;
  const rules = { ...rulesFor(provider, address, name), ...options.fixedRules };
  const besideKey = credentialsIn(`?${splitBaseURL(config).query}`, Object.entries(config.headers ?? {}));
  const keyGuard = guardOfKeys([apiKey?.trim() ?? '', ...besideKey]);
  return new AiSdkModel(model, { provider, rules, isModelObject: false }, { ...options, keyGuard });
}

/** A key for a `Map`, equal for the same model at the same address with the same credentials. It shows none of them. */
export function endpointOf(config: CheckedModel, variables: Variables): object | string {
  if (config.provider === 'recorded') return config;
  if ('model' in config) return config.model;
  const headers = mapKeys(config.headers ?? {}, (_value, name) => name.toLowerCase());
  const { provider, name } = config;
  return hash(
    'sha256',
    sortedJson([provider, name, splitBaseURL(config), keyOf(config, variables), headers]),
  );
}

function optionsOf(config: HostedModel | ModelObject) {
  const { maxOutputTokens, temperature, providerOptions, stream, mediaTypes, promptCache } = config;
  const rules =
    typeof config.rules === 'string' ? { ...USUAL_RULES, ...SERVERS[config.rules].rules } : config.rules;
  const fixedRules = promptCache === undefined ? rules : { ...rules, promptCache };
  const settings = { maxOutputTokens, temperature, providerOptions } as CallSettings;
  return { settings, stream, mediaTypes, fixedRules };
}

function keyOf({ provider, apiKey }: HostedModel, variables: Variables): string | undefined {
  const names: string[] = KEY_VARIABLES[provider];
  const key = apiKey || names.map((name) => variables[name]).find(Boolean);
  if (!key && names.length > 0) throw new Error(`there is no key; set ${names[0]}, or give apiKey`);
  return key;
}

/** Names an answer's source as OpenRouter's own package does, which tells the unit of its cost. */
const FROM_OPENROUTER = {
  extractMetadata: () => Promise.resolve({ openrouter: {} }),
  createStreamExtractor: () => ({ processChunk() {}, buildMetadata: () => ({ openrouter: {} }) }),
};

function connect(config: HostedModel, apiKey: string | undefined, http: HttpClient): LanguageModelV3 {
  const { name, headers } = config;
  const { base: baseURL, query } = splitBaseURL(config);
  const connection = { baseURL, apiKey, headers, fetch: modelFetch(http.post, query) };
  switch (config.provider) {
    case 'anthropic':
      return lazy('@ai-sdk/anthropic').createAnthropic(connection)(name);
    case 'openai':
      return lazy('@ai-sdk/openai').createOpenAI(connection).responses(name);
    case 'google':
      return lazy('@ai-sdk/google').createGoogleGenerativeAI(connection)(name);
    case 'openai-compatible': {
      const { provider, includeUsage = true } = config;
      const metadataExtractor = /openrouter/.test(config.baseURL) ? FROM_OPENROUTER : undefined;
      const options = {
        ...connection,
        name: provider,
        baseURL: baseURL ?? config.baseURL,
        includeUsage,
        metadataExtractor,
      };
      return lazy('@ai-sdk/openai-compatible').createOpenAICompatible(options)(name);
    }
  }
}
