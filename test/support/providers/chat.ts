import {
  callsOf,
  checkGeneric,
  checkNames,
  checkPairing,
  functionsOf,
  hasCalls,
  unknownKeysOf,
} from './chat-common';
import { checkGeminiChat } from './chat-gemini';
import { checkMistral, checkMistralOrder } from './chat-mistral';
import { checkMoonshot } from './chat-moonshot';
import { checkReasoners } from './chat-reasoners';
import {
  anthropicError,
  cerebrasError,
  deepseekError,
  openaiError,
  passedOnByOpenrouter,
  vllmError,
} from './errors';
import { checkLength, checkParameters } from './openai-fields';
import { cacheFaults } from './prompt-cache';

export const FLAVOURS = {
  generic: { check: checkGeneric, hosts: [] },
  openai: { check: checkOpenai, hosts: ['api.openai.com'] },
  mistral: { check: checkMistral, hosts: ['api.mistral.ai', 'codestral.mistral.ai'] },
  gemma: { check: checkGemma, hosts: [] },
  deepseek: { check: checkDeepseek, hosts: ['api.deepseek.com'] },
  groq: { check: checkGroq, hosts: ['api.groq.com'] },
  cerebras: { check: checkCerebras, hosts: ['api.cerebras.ai'] },
  openrouter: { check: checkOpenrouter, hosts: ['openrouter.ai'] },
  gemini: { check: checkGeminiChat, hosts: ['generativelanguage.googleapis.com'] },
  moonshot: { check: checkMoonshot, hosts: ['api.moonshot.ai', 'api.moonshot.cn', 'api.kimi.com'] },
};

/** What a Chat Completions server of the request's flavour refuses. */
export function chatRefusal({ flavour = 'generic', body, url }, issued) {
  const [refusal] = FLAVOURS[flavour].check(body, issued, url);
  return refusal;
}

function* checkOpenai(body, _issued, url) {
  yield* checkReasoners(body, url);
  const functions = functionsOf(body);
  if (functions.length > 128) {
    yield openaiError(
      `Invalid 'tools': array too long. Expected an array with maximum length 128, but got an array with length ${functions.length} instead.`,
      'tools',
      'array_above_max_length',
    );
  }
  yield* checkNames(body);
  for (const [index, offered] of functions.entries()) {
    yield* checkParameters(offered, `tools[${index}].function.parameters`);
  }
  for (const { call, at } of callsOf(body)) yield* checkLength(call.id, `${at}.id`, 40);
  yield* checkPairing(body);
}

/** vLLM's tool template for Gemma leaves results, and messages with calls, out of the alternation. */
function* checkGemma(body) {
  const counted = body.messages
    .slice(body.messages[0]?.role === 'system' ? 1 : 0)
    .filter((message) => message.role !== 'tool' && message.tool_calls === undefined);
  const isInTurn = ({ role }, index) => (index % 2 === 0 ? role === 'user' : role !== 'user');
  if (!counted.every(isInTurn)) {
    yield vllmError('Conversation roles must alternate user/assistant/user/assistant/...');
  }
  yield* checkGeneric(body);
}

function* checkDeepseek(body) {
  const thinks = body.thinking ? body.thinking.type === 'enabled' : body.model !== 'deepseek-chat';
  const lacksReasoning = (message) => hasCalls(message) && typeof message.reasoning_content !== 'string';
  if (thinks && body.messages.some(lacksReasoning)) {
    yield deepseekError('The `reasoning_content` in the thinking mode must be passed back to the API.');
  }
  yield* checkGeneric(body);
}

function* checkGroq(body) {
  for (const { index, key } of unknownKeysOf(body, ['reasoning'])) {
    const at = `'messages.${index}'`;
    yield openaiError(
      `${at} : for 'role:assistant' the following must be satisfied[(${at} : property '${key}' is unsupported)]`,
    );
  }
  yield* checkGeneric(body);
}

function* checkCerebras(body) {
  for (const { index, key } of unknownKeysOf(body, ['reasoning'])) {
    const at = `messages.${index}.assistant.${key}`;
    yield cerebrasError(`${at}: property '${at}' is unsupported`);
  }
  yield* checkGeneric(body);
}

/** The maker's rules reach through OpenRouter. Only those that users have reported there are listed. */
const BEHIND_OPENROUTER = [
  { models: /^openai\//, name: 'OpenAI', checks: [checkOpenai] },
  { models: /^mistralai\//, name: 'Mistral', checks: [checkMistralOrder, checkGeneric] },
  { models: /^anthropic\//, name: 'Anthropic', checks: [checkAnthropicIds, checkCacheMarks, checkGeneric] },
  { models: /^/, name: 'DeepInfra', checks: [checkGeneric] },
];

function* checkOpenrouter(body) {
  const { name, checks } = BEHIND_OPENROUTER.find(({ models }) => models.test(body.model));
  for (const check of checks) {
    for (const refusal of check(body)) yield passedOnByOpenrouter(refusal, name);
  }
}

function* checkCacheMarks(body) {
  for (const fault of cacheFaults(body)) yield anthropicError(fault);
}

function* checkAnthropicIds({ messages }) {
  const pattern = /^[a-zA-Z0-9_-]+$/;
  for (const [index, { tool_calls }] of messages.entries()) {
    const position = (tool_calls ?? []).findIndex(({ id }) => !pattern.test(id));
    if (position < 0) continue;
    yield anthropicError(
      `messages.${index}.content.${position}.tool_use.id: String should match pattern '${pattern.source}'`,
    );
  }
}
