import type { ModelServerRules } from '@threadlog/sdk';

/** All that decides the form of a request to one model. */
export interface Dialect {
  /** `anthropic`, `openai`, `google`, `openai-compatible`, or the first word of a model object's provider. */
  provider: string;
  model: string;
  rules: ModelServerRules;
  /** Its package may be of another version than ours, so nothing is assumed of what that does. */
  isModelObject: boolean;
  isResponsesApi: boolean;
  isV4: boolean;
  mediaTypes: readonly string[];
  /** For a second try, after a refusal of a request with media from tools or from earlier turns. */
  withOwnMediaOnly?: boolean;
  /** For a second try, after the server has refused a signature. */
  withoutSignatures?: boolean;
}

export const isCompatible = ({ provider }: Dialect) => provider === 'openai-compatible';

export const isGemini = ({ provider, model }: Dialect) => provider === 'google' || /gemini/i.test(model);
