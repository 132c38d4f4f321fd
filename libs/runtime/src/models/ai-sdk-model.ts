import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3StreamPart,
} from '@ai-sdk/provider';
import { isEqual } from 'es-toolkit/predicate';
import type { ModelServerRules } from '@threadlog/sdk';
import { describeFile, filesOf, isMedia } from '../core/messages';
import { AnswerReader } from './answer/answer-reader';
import { Habits } from './answer/habits';
import { StreamPhases } from './answer/stream-phases';
import { partsOf } from './answer/whole-answer';
import { guardOfKeys } from './key-guard';
import type { KeyGuard } from './key-guard';
import type { Model, ModelAnswer, ModelRequest } from './model';
import { FileRefusedError, ModelError } from './model-error';
import { Pacer } from './pacer';
import { toCallOptions } from './request/call-options';
import type { CallSettings } from './request/call-options';
import type { Dialect } from './request/dialect';
import { mediaTypesOf, ownMedia, refusesMedia, withContents } from './request/files';
import { refusesSignature, rulesIn } from './request/server-rules';
import { WireTools } from './request/tools';

const LONG_NUMBER = /\d{16}/;
const MOST_PAUSES = 20;
/** A server may refuse a request once for each rule that it can teach, once for a signature and once for media. */
const MOST_CORRECTIONS = 6;

interface Options {
  settings?: CallSettings;
  stream?: boolean;
  mediaTypes?: string[];
  /** The config's own, which no refusal changes. */
  fixedRules?: Partial<ModelServerRules>;
  keyGuard?: KeyGuard;
}

/** Calls `doStream` directly: the loop is ours, and `streamText` would more than double the cost of a step. */
export class AiSdkModel implements Model {
  readonly provider: string;
  readonly name: string;
  readonly isUnstreamed: boolean;
  readonly mediaTypes: readonly string[];
  readonly maxOutputTokens?: number;
  readonly maxTools: number;
  private dialect: Dialect;
  private readonly wireTools: WireTools;
  private readonly keyGuard: KeyGuard;
  private readonly habits: Habits;

  constructor(
    private readonly model: LanguageModelV3,
    server: Pick<Dialect, 'provider' | 'rules' | 'isModelObject'>,
    private readonly options: Options = {},
  ) {
    const { stream = true, mediaTypes = mediaTypesOf(server.provider), keyGuard = guardOfKeys([]) } = options;
    this.provider = server.provider;
    this.name = model.modelId;
    this.mediaTypes = mediaTypes;
    this.maxOutputTokens = options.settings?.maxOutputTokens;
    this.maxTools = server.rules.maxTools;
    this.dialect = {
      ...server,
      model: this.name,
      mediaTypes,
      isResponsesApi: model.provider === 'openai.responses',
      isV4: (model.specificationVersion as string) === 'v4',
    };
    this.isUnstreamed = !stream;
    this.wireTools = new WireTools(this.dialect);
    this.keyGuard = keyGuard;
    this.habits = new Habits(model, options.settings?.providerOptions);
  }

  /** A refusal that names one of the known rules is corrected at once. The rule then holds while this engine runs. */
  async complete(request: ModelRequest): Promise<ModelAnswer> {
    let { dialect } = this;
    for (let corrections = 0; ; corrections++) {
      try {
        const answer = await this.ask(request, dialect);
        if (corrections > 0) this.dialect = { ...dialect, withoutSignatures: false, withOwnMediaOnly: false };
        return answer;
      } catch (thrown) {
        const error = this.keyGuard.errorFrom(thrown);
        // Local servers report a template's refusal as a failure of their own.
        const mayNameRule = error.kind === 'refused' || error.kind === 'exhausted';
        let corrected = mayNameRule ? this.corrected(dialect, error.message) : dialect;
        if (isEqual(corrected, dialect) && mayBeForOtherMedia(error, request))
          corrected = { ...dialect, withOwnMediaOnly: true };
        if (isEqual(corrected, dialect) || corrections === MOST_CORRECTIONS)
          throw blamingFiles(error, request);
        dialect = corrected;
      }
    }
  }

  private corrected(dialect: Dialect, refusal: string): Dialect {
    if (refusesSignature(refusal)) return { ...dialect, withoutSignatures: true };
    return { ...dialect, rules: { ...dialect.rules, ...rulesIn(refusal), ...this.options.fixedRules } };
  }

  private async ask(request: ModelRequest, dialect: Dialect): Promise<ModelAnswer> {
    const whole = { ...request, ...(await withContents(request, dialect)) };
    const options = toCallOptions(whole, dialect, this.wireTools, this.options.settings ?? {});
    // A model object reads its own response, so its text is paced here, where that of other models is as bytes.
    const text = dialect.isModelObject ? pacedText(request.onDelta) : undefined;
    const reader = new AnswerReader({
      onDelta: text?.onDelta ?? request.onDelta,
      onProgress: request.onProgress,
      habits: this.habits,
      isUnstreamed: this.isUnstreamed,
      offer: {
        hasTools: request.tools.length > 0,
        wireNameOf: (name) => this.wireTools.wireNameOf(name, request.tools),
        expectsJson: request.outputSchema !== undefined,
      },
    });
    const read = (sent: typeof options) =>
      reader
        .read((take) => this.keyGuard.during(() => this.send(sent, take, request.onPhase)))
        .finally(text?.flush);
    await read(options);
    for (let pauses = 0; reader.paused; pauses++) {
      if (pauses === MOST_PAUSES)
        throw new ModelError(`it paused its turn over ${MOST_PAUSES} times (pause_turn).`);
      const prompt = [...options.prompt, reader.paused];
      await read({ ...options, prompt });
    }
    const answer = reader.answer();
    text?.flush();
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

  private async send(
    options: LanguageModelV3CallOptions,
    take: (part: LanguageModelV3StreamPart) => void,
    onPhase: ModelRequest['onPhase'],
  ): Promise<void> {
    const { model } = this;
    if (this.isUnstreamed) {
      for (const part of partsOf(await model.doGenerate(options))) take(part);
      return;
    }
    const phases = new StreamPhases(this.habits);
    onPhase?.(phases.first);
    const { stream } = await model.doStream({
      ...options,
      includeRawChunks: /\.(chat|responses)$/.test(model.provider),
    });
    for await (const part of stream) {
      const phase = phases.after(part);
      if (phase) onPhase?.(phase);
      take(part);
    }
  }
}

function pacedText(onDelta: ModelRequest['onDelta']) {
  type Piece = Parameters<typeof onDelta>;
  const pacer = new Pacer<Piece>((pieces) => pieces.forEach((piece) => onDelta(...piece)));
  return { onDelta: (...piece: Piece) => pacer.add(piece), flush: () => pacer.flush() };
}

/** Any refusal may be, whatever its words: a picture from long ago must not fail every later turn. */
function mayBeForOtherMedia(error: ModelError, { messages }: ModelRequest): boolean {
  const hasOthers = messages.flatMap(filesOf).filter(isMedia).length > ownMedia(messages).length;
  return hasOthers && (error.kind === 'refused' || refusesMedia(error));
}

function blamingFiles(error: ModelError, { messages }: ModelRequest): ModelError {
  const own = ownMedia(messages);
  if (own.length === 0 || !refusesMedia(error)) return error;
  return new FileRefusedError(
    error.message,
    `The model could not take the file ${own.map(describeFile).join(' or ')}.`,
  );
}
