import { once } from 'es-toolkit/function';
import Big from 'big.js';
import { firstBytes, LIMITS } from '@threadlog/events';
import { cutOf } from '@threadlog/turn';
import type { Ports } from './ports';
import type { Agent } from '../agents/agents';
import type { PricedModel } from '../agents/priced-model';
import { dueSummary } from '../core/context/compaction';
import type { SummaryRequest } from '../core/context/compaction';
import { longestSummary, messagesWithin } from '../core/context/context';
import type { Context } from '../core/context/context';
import { clip } from '../core/context/shorten';
import { sizeOf } from '../core/context/size';
import type { ContextLimit } from '../core/context/size';
import type { Message } from '../core/messages';
import { bytesOfRequest, greatestUsage } from '../models/estimate';
import type { Model, ModelRequest } from '../models/model';
import { ModelError } from '../models/model-error';
import { asItCame } from './judge-answer';
import type { Answer, Verdict } from './judge-answer';
import type { ModelRetries } from './model-retries';
import { completeUnlessStalled } from './model-stall';
import { StepBill } from './step-bill';
import { StepRequests } from './step-requests';
import type { StepSetup } from './step-setup';

/** A conversation that grows overflows by little, so the first cut is small. A model may also be far smaller. */
const SHRINK = { first: 0.85, later: 0.6, mostTimes: 16 };

/** A model that is shown the problem twice and still gets it wrong is unlikely to learn. */
const MOST_CORRECTIONS = 2;

export type Obtained = ({ answer: Answer } | ({ summary: string } & SummaryRequest['covers'])) & {
  /** Set if the model refused a larger request on the way. */
  window?: number;
};

interface StepInput extends Pick<Ports, 'clock'> {
  agent: Agent;
  contextFor: (limit: ContextLimit) => Promise<Context>;
  /** What this conversation already knows of a model. */
  windowOf: (model: Model) => number | undefined;
  instructions?: string;
  outputSchema: ModelRequest['outputSchema'];
  readFile: ModelRequest['readFile'];
  /** Gives the listener for the text of a new try. */
  startTry: (model: Model) => ModelRequest['onDelta'];
  judge: (answer: Answer) => Promise<Verdict>;
  warn: (message: string) => void;
}

type Request = Omit<ModelRequest, 'onDelta' | 'readFile'>;

/** One model, as one step asks it. */
export type Asked = PricedModel & { retries: ModelRetries };

/** All the model calls that one step takes: its retries, smaller requests after an overflow, and a summary. */
export class StepCall {
  readonly bill = new StepBill();
  readonly requests: StepRequests;

  constructor(private readonly input: StepInput) {
    this.requests = new StepRequests(input.clock);
  }

  /** What one try costs with the dearest of the agent's models, if it writes as much as it may. */
  async ceilingUsd({ models, offeredTo }: StepSetup): Promise<string> {
    const { agent, contextFor, windowOf, instructions, outputSchema } = this.input;
    let most = Big(0);
    for (const { model, pricing } of models) {
      const limit = { ...agent.contextLimit, window: windowOf(model) };
      const messages = messagesWithin(await contextFor(limit), limit);
      const requestBytes = bytesOfRequest({ instructions, messages, tools: offeredTo(model), outputSchema });
      const usd = Big(pricing?.({ usage: greatestUsage(requestBytes, model) }) ?? 0);
      if (usd.gt(most)) most = usd;
    }
    return most.toFixed();
  }

  async obtain(priced: Asked, tools: Request['tools'], signal: AbortSignal): Promise<Obtained> {
    const { agent, contextFor, windowOf, instructions } = this.input;
    const known = windowOf(priced.model);
    const refusedSizes = { step: Infinity, summary: Infinity };
    let overflow: ModelError | undefined;
    let window = known;
    let maySummarise = agent.compact;
    for (let shrinks = 0; ;) {
      const limit = { ...agent.contextLimit, window };
      const context = await contextFor(limit);
      const due = maySummarise ? dueSummary(context, limit) : undefined;
      const purpose = due ? 'summary' : 'step';
      const messages = due?.messages ?? messagesWithin(context, limit);
      const measure = once(() => sizeOf(messages).characters);
      // What was accepted is the least that the model takes, even if it could not be cut as far as was asked.
      const learnt = window === known || window === undefined ? undefined : Math.max(window, measure());
      try {
        const isNoSmaller = () => measure() >= refusedSizes[purpose] || shrinks > SHRINK.mostTimes;
        if (overflow && isNoSmaller()) throw new ModelError(overflow.message);
        if (due) return { ...(await this.summarise(priced, due, limit, signal)), window: learnt };
        const request = {
          instructions,
          messages,
          tools,
          outputSchema: this.input.outputSchema,
          signal,
        };
        return { answer: await this.answer(priced, request, this.input), window: learnt };
      } catch (error) {
        if (!(error instanceof ModelError) || signal.aborted) throw error;
        if (error.kind === 'overflow') {
          const size = measure();
          overflow = error;
          refusedSizes[purpose] = size;
          const refusedWindow = Math.max(1, Math.min(size, window ?? size));
          window = Math.ceil(refusedWindow * (shrinks === 0 ? SHRINK.first : SHRINK.later));
          shrinks++;
        } else if (due && !priced.retries.mayWaitAfter(error)) {
          this.input.warn(
            'The model gave no summary, so the oldest turns or steps are left out of this request.',
          );
          maySummarise = false;
        } else throw error;
      }
    }
  }

  private async summarise(
    asked: Asked,
    { covers, ...request }: SummaryRequest,
    limit: ContextLimit,
    signal: AbortSignal,
  ) {
    const unheard = {
      startTry: () => () => {},
      judge: (answer: Answer) => Promise.resolve(asItCame(answer)),
    };
    const answer = await this.answer(asked, { ...request, tools: [], signal, isOneOff: true }, unheard);
    const { text, noAnswer, calls, finish_reason } = answer;
    // It would stand for good in place of what it lacks.
    if (noAnswer || calls.length > 0 || text.trim() === '' || cutOf(finish_reason))
      throw new ModelError('it gave no whole summary.');
    return { summary: covers.steps === undefined ? text : clip(text, longestSummary(limit)), ...covers };
  }

  /** If no try gives an answer that can stand, it gives the last of them, which says why. */
  private async answer(
    asked: Asked,
    request: Request,
    { startTry, judge }: Pick<StepInput, 'startTry' | 'judge'>,
  ): Promise<Answer> {
    const { model, retries } = asked;
    const corrected: NonNullable<Answer['corrected']> = [];
    let { messages } = request;
    for (let isAskedAgain = false; ; isAskedAgain = true) {
      const sent = { ...request, messages, isAskedAgain };
      const given = await retries.request(
        (began) =>
          this.requests.watch(model, request.signal, () => this.tryOnce(asked, sent, startTry, began)),
        request.signal,
      );
      const { answer, retry } = await judge(given);
      const { correction } = retry ?? {};
      const isGivenUp = correction !== undefined && corrected.length === MOST_CORRECTIONS;
      if (!retry || isGivenUp || !retries.mayAskAgain())
        return corrected.length > 0 ? { ...answer, corrected } : answer;
      if (correction === undefined) {
        if (!model.isScripted) await retries.pause(request.signal);
        continue;
      }
      const text = firstBytes(answer.text, LIMITS.inlineOutputBytes) || undefined;
      corrected.push({ text, correction });
      const reply: Message = {
        ...given,
        role: 'assistant',
        calls: [],
        provider: model.provider,
        model: model.name,
      };
      messages = [...request.messages, reply, { role: 'user', text: correction }];
    }
  }

  private async tryOnce(
    priced: PricedModel,
    request: Request,
    startTry: StepInput['startTry'],
    onBegun: () => void,
  ): Promise<Answer> {
    const { agent, clock, readFile } = this.input;
    const publish = startTry(priced.model);
    // A model that ran out of time may go on writing while its fallback does.
    const onDelta: typeof publish = (kind, text) =>
      request.signal.aborted ? undefined : publish(kind, text);
    const thisTry = this.bill.begin(request, priced);
    const onProgress = (written: string) => {
      if (request.signal.aborted) return;
      onBegun();
      thisTry.wrote(written);
    };
    const { bills, ...answer } = await completeUnlessStalled(
      priced.model,
      { ...request, onDelta, onProgress, readFile },
      { clock, idleMs: agent.modelIdleMs },
    ).catch((error: unknown) => {
      if (!request.signal.aborted) thisTry.failed();
      throw error;
    });
    thisTry.ended(bills);
    return answer;
  }
}
