import { deepseekError, openaiError, openrouterError } from './errors';
import { anthropic } from './stream-events';

const invalidPrompt = openaiError(
  'Invalid prompt: your prompt was flagged as potentially violating our usage policy.',
  null,
  'invalid_prompt',
);

/** By server, how its content filter refuses a request. Two do so with status 200 and an answer's `events`. */
export const FILTERS = {
  anthropic: {
    status: 200,
    events: anthropic.message([], 'refusal', { input_tokens: 10, output_tokens: 0 }),
  },
  google: {
    status: 200,
    events: [
      { promptFeedback: { blockReason: 'PROHIBITED_CONTENT' }, usageMetadata: { promptTokenCount: 10 } },
    ],
  },
  responses: invalidPrompt,
  openai: invalidPrompt,
  azure: {
    status: 400,
    body: {
      error: {
        message:
          "The response was filtered due to the prompt triggering Azure OpenAI's content management policy. " +
          'Please modify your prompt and retry.',
        type: null,
        param: 'prompt',
        code: 'content_filter',
        status: 400,
        innererror: { code: 'ResponsibleAIPolicyViolation' },
      },
    },
  },
  deepseek: deepseekError('Content Exists Risk'),
  moonshot: {
    status: 400,
    body: {
      error: {
        code: 400,
        message: 'The request was rejected because it was considered high risk',
        param: 'prompt',
        type: 'content_filter',
      },
    },
  },
  openrouter: openrouterError(
    'openai/gpt-5 requires moderation on OpenAI. Your input was flagged for "violence".',
    403,
    { reasons: ['violence'], provider_name: 'OpenAI' },
  ),
  alibaba: openaiError('Input data may contain inappropriate content.', null, 'data_inspection_failed'),
};
