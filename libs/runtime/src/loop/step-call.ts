import { once } from 'es-toolkit/function';
import Big from 'big.js';
import type { Ports } from './ports';
import type { Agent, PricedModel } from '../agents/agents';
import { dueSummary } from '../core/context/compaction';
import type { SummaryRequest } from '../core/context/compaction';
import { messagesWithin } from '../core/context/context';
import type { Context } from '../core/context/context';
import { sizeOf } from '../core/context/size';
import type { ContextLimit } from '../core/context/size';
import { bytesOfRequest, greatestUsage } from '../models/estimate';
import type { Model, ModelAnswer, ModelRequest } from '../models/model';
import { ModelError } from '../models/model-error';
import { withRetries } from './model-retries';
import { completeUnlessStalled } from './model-stall';
import { StepBill } from './step-bill';

/** A conversation that grows overflows by little, so the first cut is small. A model may also be far smaller. */
const SHRINK = { first: 0.85, later: 0.6, mostTimes: 16 };

/** Its bills are in the step's. */
type Answer = Omit<ModelAnswer, 'bills'>;

export type Obtained = ({ answer: Answer } | { summary: string; turns: number }) & {
  /** Set if the model refused a larger request on the way. */
  window?: number;
};

interface StepInput extends Pick<Ports, 'clock' | 'ids'> {
  agent: Agent;
  contextFor: (limit: ContextLimit) => Promise<Context>;
  /** What this conversation already knows of a model. */
  windowOf: (model: Model) => number | undefined;
  instructions: () => Promise<string | undefined>;
  readFile: ModelRequest['readFile'];
  /** Gives the listener for the text of a new try. */
  startTry: (model: Model) => ModelRequest['onDelta'];
  warn: (message: string) => void;
}

type Request = Omit<ModelRequest, 'onDelta' | 'readFile'>;

/** All the model calls that one step takes: its retries, smaller requests after an overflow, and a summary. */
export class StepCall {
  readonly bill = new StepBill();

  constructor(private readonly input: StepInput) {}

  /** What one try costs with the dearest of the agent's models, if it writes as much as it may. */
  async ceilingUsd(tools: Request['tools']): Promise<string> {
    const { agent, contextFor, windowOf, instructions } = this.input;
    const limit = { ...agent.contextLimit, window: windowOf(agent.model) };
    const requestBytes = bytesOfRequest({
      instructions: await instructions(),
      messages: messagesWithin(await contextFor(limit), limit),
      tools,
      outputSchema: agent.output?.inputSchema,
    });
    return agent.models
      .map(({ model, pricing }) => Big(pricing?.({ usage: greatestUsage(requestBytes, model) }) ?? 0))
      .reduce((most, usd) => (usd.gt(most) ? usd : most))
      .toFixed();
  }

  async obtain(priced: PricedModel, tools: Request['tools'], signal: AbortSignal): Promise<Obtained> {
    const { agent, contextFor, windowOf } = this.input;
    const known = windowOf(priced.model);
    const instructions = await this.input.instructions();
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
        if (due) return { ...(await this.summarise(priced, due, signal)), window: learnt };
        const request = {
          instructions,
          messages,
          tools,
          outputSchema: agent.output?.inputSchema,
          signal,
        };
        return { answer: await this.answer(priced, request, this.input.startTry), window: learnt };
      } catch (error) {
        if (!(error instanceof ModelError) || signal.aborted) throw error;
        if (error.kind === 'overflow') {
          const size = measure();
          overflow = error;
          refusedSizes[purpose] = size;
          const refusedWindow = Math.max(1, Math.min(size, window ?? size));
          window = Math.ceil(refusedWindow * (shrinks === 0 ? SHRINK.first : SHRINK.later));
          shrinks++;
        } else if (due) {
          this.input.warn('The model gave no summary, so the oldest turns are left out of this request.');
          maySummarise = false;
        } else throw error;
      }
    }
  }

  private async summarise(priced: PricedModel, { turns, ...request }: SummaryRequest, signal: AbortSignal) {
    const { text, noAnswer, finish_reason } = await this.answer(
      priced,
      { ...request, tools: [], signal },
      () => () => {},
    );
    if (noAnswer || text.trim() === '' || finish_reason === 'content-filter')
      throw new ModelError('it gave no summary.');
    return { summary: text, turns };
  }

  /** If every try ends without an answer, it gives the last of them, which says why. */
  private async answer(priced: PricedModel, request: Request, startTry: StepInput['startTry']) {
    const { model } = priced;
    const { agent, clock, ids } = this.input;
    const { maxRetries, modelTimeoutMs: timeoutMs, modelIdleMs: idleMs } = agent;
    const attempt = async () => {
      const publish = startTry(model);
      // A model that ran out of time may go on writing while its fallback does.
      const onDelta: typeof publish = (kind, text) =>
        request.signal.aborted ? undefined : publish(kind, text);
      const thisTry = this.bill.begin(request, priced);
      const onProgress = (written: string) => (request.signal.aborted ? undefined : thisTry.wrote(written));
      const { bills, ...answer } = await completeUnlessStalled(
        model,
        { ...request, onDelta, onProgress, readFile: this.input.readFile },
        { clock, idleMs },
      ).catch((error: unknown) => {
        if (!request.signal.aborted) thisTry.failed();
        throw error;
      });
      thisTry.ended(bills);
      if (answer.noAnswer?.mayPass) throw new Unanswered(answer);
      return answer;
    };
    return withRetries(attempt, { clock, ids, maxRetries, timeoutMs, signal: request.signal }).catch(
      (error: unknown) => {
        if (error instanceof Unanswered) return error.answer;
        throw error;
      },
    );
  }
}

class Unanswered extends ModelError {
  constructor(readonly answer: Answer) {
    super('it gave no answer.', 'passing');
  }
}
