import { resolve } from 'node:path';
import type { LanguageModelV3 } from '@ai-sdk/provider';
import type { CheckedModel, HostedModel } from './options';
import { lazy } from './lazy';
import { AiSdkModel } from './ai-sdk-model';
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
    const rules = rulesFor(provider, model.modelId);
    return new AiSdkModel(
      model,
      { provider, rules, isModelObject: true },
      { keyGuard: guardOfModelObject(variables) },
    );
  }
  const { provider, name, maxOutputTokens, temperature, providerOptions, stream, mediaTypes } = config;
  const apiKey = keyOf(config, variables);
  const model = connect(config, apiKey, http);
  const fixedRules =
    typeof config.rules === 'string' ? { ...USUAL_RULES, ...SERVERS[config.rules].rules } : config.rules;
  const address = provider === 'openai-compatible' ? new URL(config.baseURL).hostname : provider;
  const rules = { ...rulesFor(address, name), ...fixedRules };
  const settings = { maxOutputTokens, temperature, providerOptions } as CallSettings;
  const besideKey = credentialsIn(config.baseURL ?? '', Object.entries(config.headers ?? {}));
  const keyGuard = guardOfKeys([apiKey?.trim() ?? '', ...besideKey]);
  return new AiSdkModel(
    model,
    { provider, rules, isModelObject: false },
    { settings, stream, mediaTypes, fixedRules, keyGuard },
  );
}

function keyOf({ provider, apiKey }: HostedModel, variables: Variables): string | undefined {
  const names: string[] = KEY_VARIABLES[provider];
  const key = apiKey || names.map((name) => variables[name]).find(Boolean);
  if (!key && names.length > 0) throw new Error(`there is no key; set ${names[0]}, or give apiKey`);
  return key;
}

function connect(config: HostedModel, apiKey: string | undefined, http: HttpClient): LanguageModelV3 {
  const { name, baseURL, headers } = config;
  const connection = { baseURL, apiKey, headers, fetch: modelFetch(http.post) };
  switch (config.provider) {
    case 'anthropic':
      return lazy('@ai-sdk/anthropic').createAnthropic(connection)(name);
    case 'openai':
      return lazy('@ai-sdk/openai').createOpenAI(connection).responses(name);
    case 'google':
      return lazy('@ai-sdk/google').createGoogleGenerativeAI(connection)(name);
    case 'openai-compatible': {
      const { provider, includeUsage = true } = config;
      const options = { ...connection, name: provider, baseURL: config.baseURL, includeUsage };
      return lazy('@ai-sdk/openai-compatible').createOpenAICompatible(options)(name);
    }
  }
}
