// What servers demand of a request, beyond what is sent to all. It comes from their docs and their users' reports.
import type { ModelServerName, ModelServerRules } from '@threadlog/sdk';
import { needsCacheMarks } from './prompt-cache';

export type Rules = ModelServerRules & { promptCache: boolean };

/** A server's name stands for these. The others differ between the models of one server. */
type HistoryRules = Pick<Rules, 'callIds' | 'alternates' | 'reasoning' | 'signsCalls'>;

export const USUAL_RULES: HistoryRules = {
  callIds: 'own',
  alternates: false,
  reasoning: 'as-given',
  signsCalls: false,
};

interface Server {
  /** Of the host, or of a model object's `provider`. */
  address?: RegExp;
  model?: RegExp;
  rules: Partial<HistoryRules>;
}

export const SERVERS: Record<ModelServerName, Server> = {
  mistral: {
    address: /mistral/,
    model: /(mi[sx]|code?s|devs|magis|minis|pix|vox)tral/,
    rules: { callIds: 'nine', alternates: true, reasoning: 'never' },
  },
  gemma: { model: /gemma/, rules: { alternates: true } },
  deepseek: { address: /deepseek/, model: /deepseek(?!.*distill)/, rules: { reasoning: 'always' } },
  moonshot: { address: /moonshot|kimi/, model: /kimi/, rules: { reasoning: 'never-empty' } },
  minimax: { address: /minimax/, model: /minimax/, rules: { reasoning: 'with-tags' } },
  gemini: {
    address: /generativelanguage|^google/,
    model: /^(models\/)?gemini-/,
    rules: { alternates: true, signsCalls: true },
  },
  openai: { address: /openai\.(com|azure\.com)$/, rules: { callIds: 'plain', reasoning: 'never' } },
  groq: { address: /groq/, rules: { reasoning: 'never' } },
  cerebras: { address: /cerebras/, rules: { reasoning: 'never' } },
};

const OPENAI_REASONERS = /^((openai|azure)\/|ft:)?(gpt-[5-9]|o\d+(-|:|$))/i;
/** From GPT-5.1 on it depends on the reasoning effort, so only a refusal tells. */
const WITHOUT_TEMPERATURE = /^((openai|azure)\/|ft:)?(gpt-5(?!-chat)|o\d+)(-|:|$)/i;

/**
 * The address wins over the model's name, since a host may refuse what the model's maker wants.
 * `api` is the config's `provider`, or the whole of a model object's.
 */
export function rulesFor(api: string, address: string, model: string): Rules {
  const servers = Object.values(SERVERS);
  const ofModel = servers.find((server) => server.model?.test(model.toLowerCase()));
  const ofAddress = servers.find((server) => server.address?.test(address));
  // Azure's older API versions know only `max_tokens`, and other servers may ignore the newer name in silence.
  const hasNewLimit = OPENAI_REASONERS.test(model) || address.endsWith('api.openai.com');
  return {
    ...USUAL_RULES,
    outputLimit: hasNewLimit ? 'max_completion_tokens' : 'max_tokens',
    takesTemperature: !WITHOUT_TEMPERATURE.test(model),
    takesSystem: true,
    maxTools: maxToolsOf(api, model),
    promptCache: needsCacheMarks(api, model, address),
    ...ofModel?.rules,
    ...ofAddress?.rules,
  };
}

/** Most servers have taken over OpenAI's limit. */
function maxToolsOf(api: string, model: string): number {
  if (api.includes('anthropic') || model.includes('claude')) return Infinity;
  return api.startsWith('google') ? 512 : 128;
}

/** A proxy or an alias can hide whose server it is, but its refusals still tell. The first that matches counts. */
const REFUSALS: [RegExp, Partial<Rules>][] = [
  [/with a length of 9/, { callIds: 'nine' }],
  [/tool_use\.id|tool_calls\[\d+\]\.id/, { callIds: 'plain' }],
  [
    /roles must alternate|Unexpected role '\w+' after|function call turn comes immediately/i,
    { alternates: true },
  ],
  [
    /reasoning_content.{0,40}(must be passed back|is missing)|missing.{0,4}reasoning_content/i,
    { reasoning: 'never-empty' },
  ],
  [
    /reasoning(_content|_details)?\b.{0,80}(unsupported|not permitted)|(unknown|unrecognized).{0,40}reasoning_content/is,
    { reasoning: 'never' },
  ],
  [/missing a thought_signature/, { signsCalls: true }],
  [
    /\buse .?max_completion_tokens|\bmax_tokens.? is not supported/i,
    { outputLimit: 'max_completion_tokens' },
  ],
  [
    /(unrecognized|unknown|unsupported)[^.]{0,40}max_completion_tokens|max_completion_tokens.{0,20}(not permitted|not supported|unsupported)/i,
    { outputLimit: 'max_tokens' },
  ],
  [
    /unsupported (parameter|value): .?temperature|temperature.? (is (deprecated|not supported)|may only be set to 1)|invalid temperature: only|(not|n't) support (the )?.?temperature/i,
    { takesTemperature: false },
  ],
  [
    /role.? does not support .(system|developer)|system role (is )?not supported|developer instruction is not enabled|(not|n't) support system messages/i,
    { takesSystem: false },
  ],
  [/cache_control|cachePoint|prompt caching/i, { promptCache: false }],
];

export function rulesIn(refusal: string): Partial<Rules> | undefined {
  return REFUSALS.find(([wording]) => wording.test(refusal))?.[1];
}

/** Signed reasoning goes bad when a key, an account or the server behind an address changes. */
export function refusesSignature(refusal: string): boolean {
  return /Invalid `(signature|data)` in|thinking` blocks.{0,40}cannot be modified|encrypted content.{0,200}could not be|(corrupted|invalid) thought.signature|required (following|'reasoning') item/is.test(
    refusal,
  );
}
