// What servers demand of a request, beyond what is sent to all. It comes from their docs and their users' reports.
import type { ModelServerName, ModelServerRules } from '@threadlog/sdk';

export const USUAL_RULES: ModelServerRules = {
  callIds: 'own',
  alternates: false,
  reasoning: 'as-given',
  signsCalls: false,
};

interface Server {
  /** Of the host, or of a model object's `provider`. */
  address?: RegExp;
  model?: RegExp;
  rules: Partial<ModelServerRules>;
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

/** The address wins over the model's name, since a host may refuse what the model's maker wants. */
export function rulesFor(address: string, model: string): ModelServerRules {
  const servers = Object.values(SERVERS);
  const ofModel = servers.find((server) => server.model?.test(model.toLowerCase()));
  const ofAddress = servers.find((server) => server.address?.test(address));
  return { ...USUAL_RULES, ...ofModel?.rules, ...ofAddress?.rules };
}

/** A proxy or an alias can hide whose server it is, but its refusals still tell. The first that matches counts. */
const REFUSALS: [RegExp, Partial<ModelServerRules>][] = [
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
];

export function rulesIn(refusal: string): Partial<ModelServerRules> | undefined {
  return REFUSALS.find(([wording]) => wording.test(refusal))?.[1];
}

/** Signed reasoning goes bad when a key, an account or the server behind an address changes. */
export function refusesSignature(refusal: string): boolean {
  return /Invalid `(signature|data)` in|thinking` blocks.{0,40}cannot be modified|encrypted content.{0,200}could not be|(corrupted|invalid) thought.signature|required (following|'reasoning') item/is.test(
    refusal,
  );
}
