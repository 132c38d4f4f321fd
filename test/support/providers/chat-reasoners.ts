import { openaiError } from './errors';

/** On Azure a request names a deployment, which hides its model. */
const DEPLOYMENTS = { 'support-bot': 'gpt-5-mini', 'old-thinker': 'o1-mini' };

/** What OpenAI's reasoning models refuse over Chat Completions, and Azure's API versions from before them. */
export function* checkReasoners(body, url = '') {
  const version = /api-version=(\d{4}-\d\d)/.exec(url)?.[1];
  if (version < '2024-09' && 'max_completion_tokens' in body)
    yield openaiError('Unrecognized request argument supplied: max_completion_tokens');
  const model = DEPLOYMENTS[body.model] ?? body.model;
  if (!/^(gpt-5|o\d)/.test(model)) return;
  if ('max_tokens' in body) {
    yield openaiError(
      "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
      'max_tokens',
      'unsupported_parameter',
    );
  }
  if ('temperature' in body && model.startsWith('o')) {
    const message = "Unsupported parameter: 'temperature' is not supported with this model.";
    yield openaiError(message, 'temperature', 'unsupported_parameter');
  }
  const thinks = !/^gpt-5(\.[12]|-chat)/.test(model) || (body.reasoning_effort ?? 'none') !== 'none';
  if (thinks && (body.temperature ?? 1) !== 1) {
    yield openaiError(
      `Unsupported value: 'temperature' does not support ${body.temperature} with this model. Only the default (1) value is supported.`,
      'temperature',
      'unsupported_value',
    );
  }
  if (model === 'o1-mini' && body.messages[0].role === 'system') {
    const message = "Unsupported value: 'messages[0].role' does not support 'system' with this model.";
    yield openaiError(message, 'messages[0].role', 'unsupported_value');
  }
}
