import {
  anthropicError,
  cerebrasError,
  deepseekError,
  geminiChatError,
  googleError,
  mistralError,
  openaiError,
  openrouterError,
  vllmError,
} from './errors';

const tooManyForGemini = (tokens, window) =>
  `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${window}).`;
const tooManyRequested = (tokens, window) =>
  `This model's maximum context length is ${window} tokens. However, you requested ${tokens} tokens ` +
  `(${tokens} in the messages, 0 in the completion). Please reduce the length of the messages or completion.`;
const REDUCE = 'Please reduce the length of the messages or completion.';

/** By server, its refusal of a request of `tokens` when the model takes `window`. */
export const OVERFLOWS = {
  anthropic: (tokens, window) => anthropicError(`prompt is too long: ${tokens} tokens > ${window} maximum`),
  anthropicBytes: () => anthropicError('Request exceeds the maximum size', 413, 'request_too_large'),
  responses: () =>
    openaiError(
      'Your input exceeds the context window of this model. Please adjust your input and try again.',
      'input',
      'context_length_exceeded',
    ),
  openai: (tokens, window) =>
    openaiError(tooManyRequested(tokens, window), 'messages', 'context_length_exceeded'),
  google: (tokens, window) => googleError(tooManyForGemini(tokens, window)),
  gemini: (tokens, window) => geminiChatError(tooManyForGemini(tokens, window)),
  vllm: (tokens, window) => vllmError(tooManyRequested(tokens, window)),
  deepseek: (tokens, window) => deepseekError(tooManyRequested(tokens, window)),
  mistral: (tokens, window) =>
    mistralError(
      `Prompt contains ${tokens} tokens and 0 draft tokens, too large for model with ${window} maximum context length`,
    ),
  groq: () => openaiError(REDUCE, 'messages'),
  cerebras: (tokens, window) =>
    cerebrasError(
      `${REDUCE} Current length is ${tokens} while limit is ${window}`,
      'messages',
      'context_length_exceeded',
    ),
  openrouter: (tokens, window) =>
    openrouterError(
      `This endpoint's maximum context length is ${window} tokens. However, you requested about ${tokens} tokens.`,
    ),
  moonshot: (tokens, window) =>
    openaiError(`Invalid request: Your request exceeded model token limit: ${window} (requested: ${tokens})`),
  bedrock: () => ({ status: 400, body: { message: 'Input is too long for requested model.' } }),
  xai: (tokens, window) => ({
    status: 400,
    body: {
      error: `This model's maximum prompt length is ${window} but the request contains ${tokens} tokens.`,
    },
  }),
  llamaCpp: () => openaiError('the request exceeds the available context size, try increasing it'),
  lmStudio: () => ({
    status: 400,
    body: {
      error: 'The number of tokens to keep from the initial prompt is greater than the context length.',
    },
  }),
  ollama: (tokens, window) =>
    openaiError(`prompt too long; exceeded max context length by ${tokens - window} tokens`),
  together: (tokens, window) =>
    openaiError(`The input (${tokens} tokens) is longer than the model's context length (${window} tokens).`),
  copilot: (tokens, window) => openaiError(`prompt token count of ${tokens} exceeds the limit of ${window}`),
  minimax: () => openaiError('invalid params, context window exceeds limit'),
  alibaba: (_, window) =>
    openaiError(`Range of input length should be [1, ${window}]`, null, 'invalid_parameter_error'),
  zai: () => ({ status: 400, body: { error: { code: '1261', message: 'Prompt too long' } } }),
  litellm: (_, window) =>
    openaiError(`Requested token count exceeds the model's maximum context length of ${window} tokens`),
  poolside: (tokens, window) =>
    openaiError(`Input length ${tokens} exceeds the maximum allowed input length of ${window} tokens.`),
};
