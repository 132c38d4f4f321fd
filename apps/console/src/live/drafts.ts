import type { LiveItem, TextDelta } from '@threadlog/client';

/** What a model is writing. It is in no table until its step ends. */
export interface Draft extends Pick<TextDelta, 'turn_id' | 'execution_id' | 'step_id' | 'agent' | 'attempt'> {
  text: string;
  reasoning: string;
  /** The offset at which the next piece of each kind is due. */
  due: { text: number; reasoning: number };
  /** The version of its step's event, once there is one. */
  endedAt?: number;
  /** Its step asked for no call, so its text is the run's output. */
  isOutput?: boolean;
}

const BLANK = { text: '', reasoning: '', due: { text: 0, reasoning: 0 } };
const GAP = ' … ';

/** Keeps one draft for each run of an agent. */
export function advanceDrafts(drafts: Draft[], item: LiveItem): Draft[] {
  if ('delta' in item) return withDelta(drafts, item.delta);
  const { event } = item;
  if (event.type !== 'StepCompleted') return drafts;
  const { step_id, text, calls } = event.data;
  return drafts.map((draft) =>
    draft.step_id === step_id
      ? { ...draft, text, endedAt: event.version, isOutput: calls.length === 0 }
      : draft,
  );
}

function withDelta(drafts: Draft[], delta: TextDelta): Draft[] {
  const { turn_id, execution_id, step_id, agent, attempt, kind, offset, text } = delta;
  const started = drafts.find(
    (draft) => draft.step_id === step_id && draft.attempt === attempt && offset >= draft.due[kind],
  );
  const draft = started ?? { ...BLANK, turn_id, execution_id, step_id, agent, attempt };
  const next = {
    ...draft,
    [kind]: draft[kind] + (offset > draft.due[kind] ? GAP : '') + text,
    due: { ...draft.due, [kind]: offset + text.length },
  };
  return [...drafts.filter((other) => other.execution_id !== execution_id), next];
}

/** Drops what a state at `version` shows itself. An output stays, since the state has it only when its run ends. */
export function draftsBeyond(drafts: Draft[], version: number): Draft[] {
  return drafts.flatMap((draft) => {
    if (draft.endedAt === undefined || draft.endedAt > version) return [draft];
    return draft.isOutput ? [{ ...draft, reasoning: '' }] : [];
  });
}
