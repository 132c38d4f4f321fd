import { resolve } from 'node:path';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import type { CheckedModel } from '../config/schema';
import { aiSdkModel } from './ai-sdk-model';
import type { Model } from './model';
import { recordedModel } from './recorded';

export async function createModel(config: CheckedModel, configDirectory: string): Promise<Model> {
  if (config.provider === 'recorded')
    return recordedModel({ ...config, file: resolve(configDirectory, config.file) });
  const { provider, name, ...connection } = config;
  return aiSdkModel(
    provider,
    createOpenAICompatible({ name: provider, includeUsage: true, ...connection })(name),
  );
}
