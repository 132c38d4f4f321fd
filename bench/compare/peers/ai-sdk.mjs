// What the peers that call the model with the AI SDK share.
import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { jsonSchema, streamText } from 'ai';
import { mapValues } from 'es-toolkit';
import { AGENTS, PROVIDERS } from '../workload/turns.mjs';
import { settings } from './route.mjs';

const CREATE = {
  anthropic: createAnthropic,
  openai: createOpenAI,
  google: createGoogleGenerativeAI,
  'openai-compatible': (options) => createOpenAICompatible({ ...options, name: 'bench', includeUsage: true }),
};
const MODELS = mapValues(PROVIDERS, ({ model }, provider) =>
  CREATE[provider]({ baseURL: `${settings.modelUrl}/${provider}`, apiKey: 'none' })(model),
);

/** By agent. The SDK runs a tool that has `execute`, and otherwise ends at its call. */
export const toolSets = ({ withExecute }) =>
  mapValues(AGENTS, ({ tools }) =>
    Object.fromEntries(
      tools.map(({ name, description, parameters, execute }) => [
        name,
        { description, inputSchema: jsonSchema(parameters), execute: withExecute ? execute : undefined },
      ]),
    ),
  );

/** Streams to the page, and gives the messages that the model added. */
export async function streamToPage({ agent, provider }, page, options) {
  const result = streamText({
    model: MODELS[provider],
    system: AGENTS[agent].instructions,
    providerOptions: { openai: { store: false, strictJsonSchema: false } },
    ...options,
  });
  for await (const part of result.fullStream) {
    if (part.type === 'text-delta') page.text(part.text);
    else if (part.type === 'start-step') page.step();
    else if (part.type === 'tool-call') page.call(part);
    else if (part.type === 'tool-result') page.result(part);
    else if (part.type === 'error') throw part.error;
  }
  return (await result.response).messages;
}
