import type { LanguageModelV3, LanguageModelV3CallOptions } from '@ai-sdk/provider';
import { isEqual } from 'es-toolkit/predicate';
import type { ModelServerRules } from '@threadlog/sdk';
import { AnswerReader } from './answer/answer-reader';
import { partsOf } from './answer/whole-answer';
import type { Model, ModelAnswer, ModelRequest } from './model';
import { ModelError, toModelError } from './model-error';
import { toCallOptions } from './request/call-options';
import type { CallSettings } from './request/call-options';
import type { Dialect } from './request/dialect';
import { refusesSignature, rulesIn } from './request/server-rules';
import { WireTools } from './request/tools';

const LONG_NUMBER = /\d{16}/;
const MOST_PAUSES = 20;
/** One for each rule that a server can teach, and one for its signatures. */
const MOST_CORRECTIONS = 5;

interface Options extends CallSettings {
  stream?: boolean;
  /** The config's own, which no refusal changes. */
  fixedRules?: Partial<ModelServerRules>;
}

/** Calls `doStream` directly: the loop is ours, and `streamText` would more than double the cost of a step. */
export class AiSdkModel implements Model {
  readonly provider: string;
  readonly name: string;
  readonly isUnstreamed: boolean;
  private dialect: Dialect;
  private readonly wireTools: WireTools;
  private readonly settings: CallSettings;
  private readonly fixedRules?: Partial<ModelServerRules>;

  constructor(
    private readonly model: LanguageModelV3,
    server: Omit<Dialect, 'model' | 'isResponsesApi'>,
    { stream = true, fixedRules, ...settings }: Options = {},
  ) {
    this.provider = server.provider;
    this.name = model.modelId;
    this.dialect = { ...server, model: this.name, isResponsesApi: model.provider === 'openai.responses' };
    this.isUnstreamed = !stream;
    this.wireTools = new WireTools(this.dialect);
    this.settings = settings;
    this.fixedRules = fixedRules;
  }

  /** A refusal that names one of the known rules is corrected at once. The rule then holds while this engine runs. */
  async complete(request: ModelRequest): Promise<ModelAnswer> {
    let { dialect } = this;
    for (let corrections = 0; ; corrections++) {
      try {
        const answer = await this.ask(request, dialect);
        if (corrections > 0) this.dialect = { ...dialect, withoutSignatures: false };
        return answer;
      } catch (thrown) {
        const error = toModelError(thrown);
        const corrected = error.kind === 'refused' ? this.corrected(dialect, error.message) : dialect;
        if (isEqual(corrected, dialect) || corrections === MOST_CORRECTIONS) throw error;
        dialect = corrected;
      }
    }
  }

  private corrected(dialect: Dialect, refusal: string): Dialect {
    if (refusesSignature(refusal)) return { ...dialect, withoutSignatures: true };
    return { ...dialect, rules: { ...dialect.rules, ...rulesIn(refusal), ...this.fixedRules } };
  }

  private async ask(request: ModelRequest, dialect: Dialect): Promise<ModelAnswer> {
    const options = toCallOptions(request, dialect, this.wireTools, this.settings);
    const reader = new AnswerReader(request);
    await reader.read(await this.send(options));
    for (let pauses = 0; reader.paused; pauses++) {
      if (pauses === MOST_PAUSES)
        throw new ModelError(`it paused its turn over ${MOST_PAUSES} times (pause_turn).`);
      await reader.read(await this.send({ ...options, prompt: [...options.prompt, reader.paused] }));
    }
    const answer = reader.answer();
    const calls = answer.calls.map((call) => ({
      ...this.wireTools.restore(call, request.tools),
      reparsed: (LONG_NUMBER.test(call.arguments_text) && !this.givesArgumentsAsText) || undefined,
    }));
    return { ...answer, calls };
  }

  private get givesArgumentsAsText(): boolean {
    const isStreamedAnthropic = this.provider === 'anthropic' && !this.isUnstreamed;
    return isStreamedAnthropic || this.provider === 'openai' || this.provider === 'openai-compatible';
  }

  private async send(options: LanguageModelV3CallOptions) {
    if (this.isUnstreamed) return partsOf(await this.model.doGenerate(options));
    return (
      await this.model.doStream({ ...options, includeRawChunks: this.model.provider.endsWith('.chat') })
    ).stream;
  }
}
