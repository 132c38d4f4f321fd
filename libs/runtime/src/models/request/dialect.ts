import type { Rules } from './server-rules';

/** All that decides the form of a request to one model. */
export interface Dialect {
  /** `anthropic`, `openai`, `google`, `openai-compatible`, or the first word of a model object's provider. */
  provider: string;
  /** The whole of a model object's provider, such as `azure.chat`. */
  api?: string;
  model: string;
  rules: Rules;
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

export const isChatCompletions = (dialect: Dialect) =>
  isCompatible(dialect) || /\.chat$/.test(dialect.api ?? '');

export const isGemini = ({ provider, model }: Dialect) => provider === 'google' || /gemini/i.test(model);
