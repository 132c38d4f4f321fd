import type { LanguageModelV3 } from '@ai-sdk/provider';
import { z } from 'zod';

export const httpUrl = z.url({
  protocol: /^https?$/,
  error: 'expected a URL such as http://127.0.0.1:11434/v1',
});
export const strings = z.record(z.string(), z.string());

const hosted = {
  name: z.string().min(1),
  apiKey: z.string().optional(),
  headers: strings.optional(),
  maxOutputTokens: z.int().positive().optional(),
  temperature: z.number().nonnegative().optional(),
  providerOptions: z.record(z.string(), z.record(z.string(), z.unknown())).optional(),
};

const isModelObject = (value: unknown) => typeof value === 'object' && value !== null && 'doStream' in value;

export const modelSchema = z.preprocess(
  (value) => (isModelObject(value) ? { provider: 'ai-sdk', model: value } : value),
  z.discriminatedUnion(
    'provider',
    [
      z.strictObject({
        provider: z.enum(['anthropic', 'openai', 'google']),
        baseURL: httpUrl.optional(),
        ...hosted,
      }),
      z.strictObject({ provider: z.literal('openai-compatible'), baseURL: httpUrl, ...hosted }),
      z.strictObject({
        provider: z.literal('recorded'),
        file: z.string().min(1),
        conversation: z.int().nonnegative().optional(),
        messagesPath: z.string().optional(),
        name: z.string().optional(),
      }),
      z.strictObject({
        provider: z.literal('ai-sdk'),
        model: z.custom<LanguageModelV3>(
          (model) => (model as Partial<LanguageModelV3> | undefined)?.specificationVersion === 'v3',
          'expected a model of specification v3; use the provider package made for AI SDK 6',
        ),
      }),
    ],
    {
      error:
        'expected the provider anthropic, openai, google, openai-compatible or recorded, or an AI SDK model',
    },
  ),
);

export type CheckedModel = z.output<typeof modelSchema> | { provider: 'demo' };
export type HostedModel = Exclude<CheckedModel, { provider: 'recorded' | 'ai-sdk' | 'demo' }>;
