import type { CallProgress, EventData, TextDelta, ThreadlogEvent } from '@threadlog/events';
import { changesOf } from './changes';
import type { Change, TextChange } from './changes';
import { unsaidText } from './closing-text';
import { completeDraft, writeDraft } from './drafts';
import type { StreamedText } from './drafts';
import { endingOf, evolve, isOpen, NEW_TURN, runOf, spoken, withOwnRunAs } from './turn';
import type { FollowedRun } from './turn';

export type TurnItem = { event: ThreadlogEvent } | { delta: TextDelta } | { progress: CallProgress };

const UNNAMED_RUN = { execution_id: '', agent: '' };

/** Turns one turn's events and deltas into changes. Each piece of text comes once, whichever deltas were missed. */
export class TurnFollower {
  private readonly drafts = new Map<string, StreamedText>();

  /** A follower that `joinsMidway` shows a step's text from wherever it came in. */
  constructor(
    public turn = NEW_TURN,
    private readonly options = { joinsMidway: false },
  ) {}

  next(item: TurnItem): Change[] {
    this.findOwnRun(item);
    if ('delta' in item) return this.ofDelta(item.delta).filter(hasText);
    if ('progress' in item) return this.ofProgress(item.progress);
    const before = this.turn;
    const texts = this.textsOf(item.event).filter(hasText);
    this.turn = evolve(before, item.event);
    return [...texts, ...changesOf(before, item.event, this.turn)];
  }

  get hasStarted(): boolean {
    return this.turn.ownRunId !== undefined;
  }

  isOwn({ id }: FollowedRun): boolean {
    return id === this.turn.ownRunId;
  }

  /** A steer's follower comes in where the steer joins, after the turn's start. The next step is the own run's. */
  private findOwnRun(item: TurnItem): void {
    const event = 'event' in item ? item.event : undefined;
    if (event?.type === 'MessageJoined' && !this.hasStarted) this.turn = withOwnRunAs(this.turn, UNNAMED_RUN);
    if (this.turn.ownRunId !== UNNAMED_RUN.execution_id) return;
    if ('delta' in item) this.turn = withOwnRunAs(this.turn, item.delta);
    else if (event?.type === 'StepCompleted') this.turn = withOwnRunAs(this.turn, event.data);
  }

  private ofDelta(delta: TextDelta): TextChange[] {
    const { execution_id, step_id: stepId, kind } = delta;
    const { draft, fresh: text } = writeDraft(this.drafts.get(execution_id), delta, this.options.joinsMidway);
    this.drafts.set(execution_id, draft);
    return [
      { type: 'text', kind, run: runOf(this.turn, delta), stepId, text, startsOver: false, isStreamed: true },
    ];
  }

  private ofProgress(progress: CallProgress): Change[] {
    const call = this.turn.calls.get(progress.call_id);
    if (!call || !isOpen(call)) return [];
    return [{ type: 'call_progress', run: runOf(this.turn, progress), call, value: progress.value }];
  }

  private textsOf(event: ThreadlogEvent): TextChange[] {
    if (event.type === 'StepCompleted') return this.completeStep(event.data);
    if (event.type === 'ActionFailed')
      return this.closeRun(this.turn.calls.get(event.data.call_id)?.memberRunId, event.data.partial_text);
    return this.closeRun(this.turn.ownRunId, endingOf(event)?.text);
  }

  private completeStep(step: EventData<'StepCompleted'>): TextChange[] {
    const run = runOf(this.turn, step);
    const draft = this.takeDraft(run);
    const { text, reasoning } = spoken(step);
    const place = { type: 'text', run, stepId: step.step_id, isStreamed: draft !== undefined } as const;
    return [
      { ...place, kind: 'reasoning', ...completeDraft(draft, 'reasoning', reasoning.join('')) },
      { ...place, kind: 'text', ...completeDraft(draft, 'text', text) },
    ];
  }

  private closeRun(runId: string | undefined, closingText: string | undefined): TextChange[] {
    const run = runId === undefined ? undefined : this.turn.runs.get(runId);
    if (!run || !closingText) return [];
    const draft = this.takeDraft(run);
    const unsaid = unsaidText(run.closingSteps, closingText);
    // A second attempt may have been cut short before it got as far as the first.
    if (draft?.appended.text?.text.startsWith(unsaid.text)) return [];
    const rest = draft ? completeDraft(draft, 'text', unsaid.text) : unsaid;
    const stepId = draft?.step_id ?? `${run.id}-closing`;
    return [{ type: 'text', kind: 'text', run, stepId, isStreamed: draft !== undefined, ...rest }];
  }

  private takeDraft({ id }: FollowedRun): StreamedText | undefined {
    const draft = this.drafts.get(id);
    this.drafts.delete(id);
    return draft;
  }
}

const hasText = ({ text }: TextChange) => text !== '';
