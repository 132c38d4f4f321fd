import type { LanguageModelV3, SharedV3ProviderOptions } from '@ai-sdk/provider';

/** Their chat templates put the opening tag of reasoning into the prompt. */
const REASONS_UNOPENED = /deepseek-r1|qwq|think|minimax-m2|qwen-?3\.[5-9]|glm-?(4\.7|5)|nemotron/i;
/** They send nothing while they think, or only a summary from time to time. */
const THINKS_UNSEEN = /gemini-(?!1\.|2\.0)|(^|[/.])o\d\b|gpt-[5-9]|codex|grok-(3-mini|[4-9])|deep-research/i;
/** A server with a parser, or a model with thinking off, gets its streaming back after this many answers in a row. */
const PLAIN_ANSWERS_TO_TRUST = 3;

/** What one model's name says about its answers, and what its earlier answers have shown. */
export class Habits {
  readonly api: 'messages' | 'responses' | 'other';
  readonly isClaude: boolean;
  /** Its maker serves it, so it never has to be loaded. */
  readonly isHosted: boolean;
  thinksUnseen: boolean;
  private plainAnswersDue: number;

  constructor({ provider, modelId }: LanguageModelV3, providerOptions: SharedV3ProviderOptions = {}) {
    this.api = (['messages', 'responses'] as const).find((api) => provider.endsWith(`.${api}`)) ?? 'other';
    this.isClaude = /claude/i.test(modelId);
    this.isHosted = this.isClaude || /gpt-\d/i.test(modelId);
    // Only the Messages API announces Claude's thinking when it is not displayed.
    const isUnannounced = this.isClaude && this.api !== 'messages';
    const isAskedToReason = Object.values(providerOptions).some(
      ({ reasoningEffort = 'none' }) => reasoningEffort !== 'none',
    );
    this.thinksUnseen = THINKS_UNSEEN.test(modelId) || isUnannounced || isAskedToReason;
    this.plainAnswersDue = REASONS_UNOPENED.test(modelId) ? PLAIN_ANSWERS_TO_TRUST : 0;
  }

  /** Its text may begin as reasoning that only a closing tag marks. */
  get mayReasonUnopened(): boolean {
    return this.plainAnswersDue > 0;
  }

  sawUnopenedReasoning(): void {
    this.plainAnswersDue = PLAIN_ANSWERS_TO_TRUST;
  }

  sawPlainAnswer(): void {
    this.plainAnswersDue--;
  }

  /** It was billed for reasoning that its stream did not have. */
  sawHiddenReasoning(): void {
    this.thinksUnseen = true;
  }
}
