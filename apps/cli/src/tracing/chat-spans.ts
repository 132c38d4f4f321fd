import { addTotals, billedIn } from '@threadlog/events';
import type { EventData, ThreadEnd, ThreadlogEvent, Totals } from '@threadlog/events';
import { asCode, ofAgentTotals, ofChatTotals, ofModel } from './attributes';
import type { ChatInput } from './chat-inputs';
import * as content from './content';
import { failedCallsAtEnd, failedCallsIn } from './failed-calls';
import type { FailedCall, RunEnding } from './failed-calls';
import { restOf, withRest } from './rest-of-totals';
import { advance } from './span';
import type { NamedModel, RunSpan, TurnSpan } from './span';

/** The event that is being added. */
interface AtEvent {
  id: string;
  now: number;
  input?: ChatInput;
}

interface ChatSpan extends TurnSpan {
  spent?: Totals;
}

type Answer = EventData<'StepCompleted' | 'ContextCompacted'>;

/** With these a turn fails for what its model answered, and that answer has no event. */
const REFUSED_ANSWERS = ['too_many_calls', 'max_tool_calls'];

/** Of a step's failed requests, the one that its tokens are most likely of. Only an answer comes with a bill. */
const paidOf = (failed: ChatSpan[]) =>
  failed.findLast(({ error }) => error?.type === 'unusable') ?? failed.at(-1);

/** The spans of a turn's model calls. Each token of the turn is on exactly one of them. */
export class ChatSpans {
  private readonly chats: ChatSpan[] = [];
  private at: AtEvent = { id: '', now: 0 };

  constructor(private readonly open: (model: string, id: string, run: RunSpan) => TurnSpan) {}

  moveTo(at: AtEvent): void {
    this.at = at;
  }

  addStep(run: RunSpan, step: EventData<'StepCompleted'>): void {
    const chat = this.addAnswer(run, step, step.step_id);
    Object.assign(chat.content, content.ofStep(step));
    chat.attributes['threadlog.release'] = step.release;
    chat.attributes['gen_ai.response.finish_reasons'] = step.finish_reason
      ? [asCode(step.finish_reason)]
      : undefined;
    // A reply that a hook withheld is no failure of the model's.
    const isWithheld = step.on_reply === 'refused' || step.on_reply === 'failed';
    if (step.no_answer !== undefined && !isWithheld)
      chat.error = { type: 'unusable', message: step.no_answer };
    run.asked.gaveNoAnswer = step.no_answer !== undefined;
  }

  addSummary(run: RunSpan, summary: EventData<'ContextCompacted'>): void {
    const chat = this.addAnswer(run, summary, this.at.id);
    chat.content = { ...this.at.input?.summary, ...content.ofAnswer(summary.summary) };
    chat.attributes['threadlog.purpose'] = 'summary';
  }

  addWait(run: RunSpan, event: ThreadlogEvent<'StepWaiting'>): void {
    const { data } = event;
    const calls = failedCallsIn(data, this.momentOf(run));
    const failed = this.addFailed(run, calls);
    const awaited = failed[calls.findLastIndex(({ model }) => model === data.model)];
    if (awaited?.error) awaited.error.message = data.error;
    if (billedIn(event)) {
      const chat = paidOf(failed) ?? this.openChat(run, data, this.at.id);
      chat.attributes['threadlog.purpose'] = 'failed_tries';
      this.charge(run, chat, data);
    }
    advance(run, this.at.now);
  }

  failMember(run: RunSpan, ending: EventData<'ActionFailed'>): void {
    const failed = this.addLastCalls(run, ending);
    const { billed } = ending;
    if (billed) this.charge(run, paidOf(failed) ?? this.openChat(run, billed, this.at.id), billed);
  }

  endTurn(run: RunSpan, { type, data }: ThreadlogEvent<ThreadEnd>, isRecorded: boolean): void {
    const failed = type === 'ThreadCompleted' ? [] : this.addLastCalls(run, data);
    if (isRecorded) return this.addRest(run, data, this.chats.at(-1));
    const hasAnswered = type === 'ThreadFailed' && REFUSED_ANSWERS.includes(data.reason);
    this.addRest(run, data, hasAnswered ? undefined : paidOf(failed));
  }

  /** Those that failed, or were cut short, as the run ended. */
  private addLastCalls(run: RunSpan, ending: RunEnding): ChatSpan[] {
    const failed = this.addFailed(run, failedCallsAtEnd(ending, this.momentOf(run), run.asked));
    const last = failed.at(-1);
    if (last?.error) last.error.message = ending.error ?? '';
    return failed;
  }

  /** It follows the requests that failed before it, and has their tokens too, since the log has one sum for all. */
  private addAnswer(run: RunSpan, step: Answer, id: string): ChatSpan {
    this.addFailed(run, failedCallsIn(step, this.momentOf(run)));
    const chat = this.openChat(run, step, id);
    this.charge(run, chat, step);
    advance(run, this.at.now);
    return chat;
  }

  private addFailed(run: RunSpan, calls: FailedCall[]): ChatSpan[] {
    return calls.map(({ start, end, type, ...model }, index) => {
      const chat = this.openChat(run, model, `${this.at.id} failed ${index}`);
      run.readyAt = end;
      return Object.assign(chat, { start, end, error: { type, message: '' } });
    });
  }

  /** Only the turn's ending counts a step that was not stored, and a recorded loop may give its usage nowhere else. */
  private addRest(run: RunSpan, ending: Totals, lastCall?: ChatSpan): void {
    const rest = restOf(
      ending,
      this.chats.flatMap(({ spent }) => spent ?? []),
    );
    if (!rest) return;
    const chat = lastCall ?? this.openChat(run, run.asked, this.at.id);
    chat.attributes['threadlog.usage.from_ending'] = true;
    this.charge(run, chat, rest);
  }

  private openChat(run: RunSpan, { provider, model }: NamedModel, id: string): ChatSpan {
    const chat = this.open(model ?? '', id, run);
    Object.assign(chat, { isClient: true, start: run.readyAt, content: { ...this.at.input?.step } });
    run.asked = { provider, model };
    for (const span of [chat, run]) Object.assign(span.attributes, ofModel(run.asked));
    this.chats.push(chat);
    return chat;
  }

  private charge(run: RunSpan, chat: ChatSpan, totals: Totals): void {
    chat.spent = withRest(chat.spent, totals);
    Object.assign(chat.attributes, ofChatTotals(chat.spent));
    for (let paying: RunSpan | undefined = run; paying; paying = paying.above) {
      paying.spent = addTotals(paying.spent, totals);
      Object.assign(paying.attributes, ofAgentTotals(paying.spent));
    }
  }

  private momentOf({ start, readyAt }: RunSpan) {
    return { runStart: start, readyAt, now: this.at.now };
  }
}
