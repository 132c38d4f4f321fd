import type { Shape } from '@threadlog/api';
import { writeDraft } from '@threadlog/turn';
import type { StreamedText as StepDraft } from '@threadlog/turn';

/** What a model is writing. It is in no table until its step ends. */
export interface ShownText extends StepDraft {
  /** The version of its step's event, once there is one. */
  endedAt?: number;
  /** Its step asked for no call, so its text is the run's output. */
  isOutput?: boolean;
}

/** Keeps one draft for each run of an agent. */
export function advanceDrafts(drafts: ShownText[], update: Shape<'UpdateFrame'>): ShownText[] {
  if (update.type === 'delta') {
    const before = drafts.find((draft) => draft.execution_id === update.execution_id);
    return [...drafts.filter((other) => other !== before), writeDraft(before, update).draft];
  }
  if (update.type !== 'changed' || !update.step) return drafts;
  const { step_id, text, has_calls } = update.step;
  return drafts.map((draft) =>
    draft.step_id === step_id ? { ...draft, text, endedAt: update.version, isOutput: !has_calls } : draft,
  );
}

/** Such a text cannot be read as Markdown, since the missing piece may have opened a code block. */
export const hasGaps = ({ text, due, endedAt }: ShownText) =>
  endedAt === undefined && text.length !== due.text;

/** Drops what a state at `version` shows itself. An output stays, since the state has it only when its run ends. */
export function draftsBeyond(drafts: ShownText[], version: number): ShownText[] {
  return drafts.flatMap((draft) => {
    if (draft.endedAt === undefined || draft.endedAt > version) return [draft];
    return draft.isOutput ? [{ ...draft, reasoning: '' }] : [];
  });
}
