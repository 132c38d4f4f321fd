/** Each server's envelope for a refusal. */

export const anthropicError = (message, status = 400, type = 'invalid_request_error') => ({
  status,
  body: { type: 'error', error: { type, message } },
});

export const openaiError = (message, param = null, code = null, status = 400) => ({
  status,
  body: { error: { message, type: 'invalid_request_error', param, code } },
});

export const googleError = (message) => ({
  status: 400,
  body: { error: { code: 400, message, status: 'INVALID_ARGUMENT' } },
});

/** Gemini's Chat Completions endpoint puts its error in a list. */
export const geminiChatError = (message) => ({ status: 400, body: [googleError(message).body] });

export const vllmError = (message) => ({
  status: 400,
  body: { error: { message, type: 'BadRequestError', param: null, code: 400 } },
});

export const mistralError = (message, type = 'invalid_request_error', code = null, status = 400) => ({
  status,
  body: { object: 'error', message, type, param: null, code },
});

/** Here `message` is an object, not a text. */
export const mistralExtraField = (path, input) => {
  const problem = { type: 'extra_forbidden', loc: ['body', ...path], msg: 'Extra inputs are not permitted' };
  return mistralError({ detail: [{ ...problem, input }] }, 'invalid_request_error', null, 422);
};

export const cerebrasError = (message, param = 'validation_error', code = 'wrong_api_format') => ({
  status: 400,
  body: { message, type: 'invalid_request_error', param, code },
});

export const deepseekError = (message) => openaiError(message, null, 'invalid_request_error');

export const openrouterError = (message, status = 400, metadata = undefined) => ({
  status,
  body: { error: { message, code: status, metadata } },
});

/** OpenRouter's own message says nothing. The cause is in `metadata.raw`, as JSON text. */
export const passedOnByOpenrouter = ({ status, body }, provider_name) =>
  openrouterError('Provider returned error', status, { raw: JSON.stringify(body), provider_name });
