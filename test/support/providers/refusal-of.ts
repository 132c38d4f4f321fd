import { anthropicRefusal } from './anthropic';
import { chatRefusal } from './chat';
import { anthropicError, googleError, mistralExtraField, openaiError } from './errors';
import { FILTERS } from './filters';
import { geminiRefusal } from './gemini';
import { Issued } from './issued';
import { valuesIn } from './json';
import { responsesRefusal } from './openai-responses';
import { OVERFLOWS } from './overflows';
import { wantsStream } from './request';

const RULES = {
  anthropic: anthropicRefusal,
  openai: responsesRefusal,
  google: geminiRefusal,
  chat: chatRefusal,
};

/**
 * How the real server would refuse a request, or undefined if it would answer.
 * `server` may have `issued`, `window`, `filter`, `cannotStream` and `refusesStreamOptions`.
 */
export function refusalOf(request, server = {}) {
  const rules = RULES[request.api];
  if (!rules) return openaiError(`Invalid URL (POST ${request.url})`, null, null, 404);
  return (
    streamingRefusal(request, server) ??
    rules(request, server.issued ?? new Issued()) ??
    overflow(request, server) ??
    filtered(request, server)
  );
}

export const tokensOf = (body) => Math.ceil(JSON.stringify(body).length / 4);

function streamingRefusal(request, { cannotStream, refusesStreamOptions }) {
  if (cannotStream && wantsStream(request)) {
    const message = 'Your organization must be verified to stream this model.';
    if (request.api === 'anthropic') return anthropicError(message);
    if (request.api === 'google') return googleError(message);
    return openaiError(message, 'stream', 'unsupported_value');
  }
  const options = request.body.stream_options;
  if (!refusesStreamOptions || options === undefined) return undefined;
  if (request.flavour === 'mistral') return mistralExtraField(['stream_options'], options);
  return openaiError('Unrecognized request argument supplied: stream_options');
}

/** The key of the request's server in OVERFLOWS and FILTERS. */
function serverName({ api, flavour }) {
  if (api === 'chat') return flavour;
  return api === 'openai' ? 'responses' : api;
}

function overflow(request, { window }) {
  if (!window) return undefined;
  const tokens = tokensOf(request.body);
  if (tokens <= window) return undefined;
  return (OVERFLOWS[serverName(request)] ?? OVERFLOWS.vllm)(tokens, window);
}

function filtered(request, { filter }) {
  if (!filter) return undefined;
  const { messages, input, contents } = request.body;
  const texts = [...valuesIn(messages ?? input ?? contents)].filter((value) => typeof value === 'string');
  if (!texts.some((text) => text.search(filter) >= 0)) return undefined;
  return FILTERS[serverName(request)] ?? FILTERS.azure;
}
