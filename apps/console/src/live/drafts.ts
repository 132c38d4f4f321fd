import type { LiveItem } from '@threadlog/client';
import { writeDraft } from '@threadlog/turn';
import type { Draft as StepDraft } from '@threadlog/turn';

/** What a model is writing. It is in no table until its step ends. */
export interface Draft extends StepDraft {
  /** The version of its step's event, once there is one. */
  endedAt?: number;
  /** Its step asked for no call, so its text is the run's output. */
  isOutput?: boolean;
}

/** Keeps one draft for each run of an agent. */
export function advanceDrafts(drafts: Draft[], item: LiveItem): Draft[] {
  if ('delta' in item) {
    const before = drafts.find((draft) => draft.execution_id === item.delta.execution_id);
    return [...drafts.filter((other) => other !== before), writeDraft(before, item.delta).draft];
  }
  const { event } = item;
  if (event.type !== 'StepCompleted') return drafts;
  const { step_id, text, calls } = event.data;
  return drafts.map((draft) =>
    draft.step_id === step_id
      ? { ...draft, text, endedAt: event.version, isOutput: calls.length === 0 }
      : draft,
  );
}

/** Drops what a state at `version` shows itself. An output stays, since the state has it only when its run ends. */
export function draftsBeyond(drafts: Draft[], version: number): Draft[] {
  return drafts.flatMap((draft) => {
    if (draft.endedAt === undefined || draft.endedAt > version) return [draft];
    return draft.isOutput ? [{ ...draft, reasoning: '' }] : [];
  });
}
