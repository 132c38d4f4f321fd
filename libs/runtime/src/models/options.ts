import type { LanguageModelV3 } from '@ai-sdk/provider';
import { z } from 'zod';
import type { ModelServerName, ModelServerRules } from '@threadlog/sdk';
import { isObject } from '@threadlog/turn';
import type { Model } from './model';
import { SERVERS } from './request/server-rules';

export const httpUrl = z.url({
  protocol: /^https?$/,
  error: 'expected a URL such as http://127.0.0.1:11434/v1',
});
export const strings = z.record(z.string(), z.string());

const usd = z.number().nonnegative();
export const price = z.strictObject({
  input: usd,
  output: usd,
  cacheRead: usd.optional(),
  cacheWrite: usd.optional(),
});

const serverNames = Object.keys(SERVERS) as ModelServerName[];
const rules = z.strictObject({
  callIds: z.enum(['own', 'plain', 'nine']),
  alternates: z.boolean(),
  reasoning: z.enum(['as-given', 'never', 'always', 'never-empty', 'with-tags']),
  signsCalls: z.boolean(),
  outputLimit: z.enum(['max_tokens', 'max_completion_tokens']),
  takesTemperature: z.boolean(),
  takesSystem: z.boolean(),
  maxTools: z.int().min(2),
}) satisfies z.ZodType<ModelServerRules>;

const settings = {
  headers: strings.optional(),
  maxOutputTokens: z.int().positive().optional(),
  temperature: z.number().nonnegative().optional(),
  providerOptions: z.record(z.string(), z.record(z.string(), z.unknown())).optional(),
  price: price.optional(),
  stream: z.boolean().optional(),
  promptCache: z.boolean().optional(),
  mediaTypes: z
    .array(
      z
        .string()
        .toLowerCase()
        .regex(/^[\w.+-]+\/([\w.+-]+|\*)$/, 'expected a type such as image/png or image/*'),
    )
    .optional(),
  rules: z
    .union(
      [z.enum(serverNames), rules.partial()],
      `expected one of ${serverNames.join(', ')}, or an object with ${Object.keys(rules.shape).join(', ')}`,
    )
    .optional(),
};

const hosted = {
  name: z.string().min(1),
  apiKey: z.string().optional(),
  includeUsage: z.boolean().optional(),
  ...settings,
};

const isModelObject = (value: unknown) => isObject(value) && 'doStream' in value;

/** A model object stands alone, or as `model` beside its settings. */
function withProvider(given: unknown): unknown {
  if (isModelObject(given)) return { provider: 'ai-sdk', model: given };
  const hasSettings = isObject(given) && 'model' in given;
  return hasSettings ? { provider: 'ai-sdk', ...given } : given;
}

const modelObject = z
  .custom<LanguageModelV3>(
    isModelObject,
    "expected a model object, such as bedrock('MODEL_ID'); to name a model, give provider and name",
  )
  // Of what is sent or read here, the two differ only in the form of a file.
  .refine(
    ({ specificationVersion }) => ['v3', 'v4'].includes(specificationVersion),
    'expected a model of specification v3 or v4; use a provider package made for AI SDK 6 or 7',
  );

const withModelObject = z
  .strictObject(
    { provider: z.literal('ai-sdk'), model: modelObject, ...settings },
    {
      error: (issue) =>
        issue.code === 'unrecognized_keys'
          ? `${issue.keys.join(', ')} cannot be set beside a model object, which takes ${Object.keys(settings).join(', ')}; its name, key and address are set where it is made`
          : undefined,
    },
  )
  .refine(({ model, stream }) => stream !== false || 'doGenerate' in model, {
    path: ['stream'],
    error: 'this model object has no doGenerate, so it can only stream',
  });

export const modelSchema = z.preprocess(
  withProvider,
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
      withModelObject,
    ],
    {
      error:
        'expected the provider anthropic, openai, google, openai-compatible or recorded, or an AI SDK model',
    },
  ),
);

/** A model of Threadlog's own, which no config can name. */
export const builtIn = (model: Model) => ({ provider: 'built-in' as const, model });

export type CheckedModel = z.output<typeof modelSchema> | ReturnType<typeof builtIn>;
export type HostedModel = Exclude<CheckedModel, { provider: 'recorded' | 'ai-sdk' | 'built-in' }>;
export type ModelObject = Extract<CheckedModel, { provider: 'ai-sdk' }>;
