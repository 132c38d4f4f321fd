// The text reconciler. Deltas may be missed, and a step may be tried again; a step's event has the whole text.
import type { TextDelta } from '@threadlog/events';
import { remainder } from './closing-text';
import type { Remainder } from './closing-text';

export type TextKind = TextDelta['kind'];

/** What a model is writing in one step. */
export interface StreamedText extends Pick<
  TextDelta,
  'turn_id' | 'execution_id' | 'step_id' | 'agent' | 'attempt'
> {
  /** For a view that can redraw: the newest attempt, with a mark wherever pieces were missed. */
  text: string;
  reasoning: string;
  /** The offset at which that attempt's next piece is due. */
  due: Record<TextKind, number>;
  /** For a view that can only append: what it has been given. */
  appended: Partial<Record<TextKind, Appended>>;
}

/** An unbroken stretch of one attempt. */
interface Appended {
  attempt: number;
  from: number;
  text: string;
  /** The first half of a character that a provider split between two deltas. */
  held: string;
}

const BLANK = { text: '', reasoning: '', due: { text: 0, reasoning: 0 } };
const GAP = ' … ';

/**
 * Adds a delta to its run's draft. `fresh` is the text to append: none after a gap or a second attempt, until
 * `completeDraft`. Text whose beginning was missed waits for that too, unless the view `joinsMidway`.
 */
export function writeDraft(
  before: StreamedText | undefined,
  delta: TextDelta,
  joinsMidway = false,
): { draft: StreamedText; fresh: string } {
  const { turn_id, execution_id, step_id, agent, attempt, kind, offset, text } = delta;
  const ofStep = before?.step_id === step_id ? before : undefined;
  const goesOn = ofStep?.attempt === attempt && offset >= ofStep.due[kind];
  const base = goesOn ? ofStep : { ...BLANK, turn_id, execution_id, step_id, agent, attempt };
  const nothingYet = { attempt, from: joinsMidway ? offset : 0, text: '', held: '' };
  const { appended, fresh } = append(ofStep?.appended[kind] ?? nothingYet, delta);
  const draft = {
    ...base,
    [kind]: base[kind] + (offset > base.due[kind] ? GAP : '') + text,
    due: { ...base.due, [kind]: offset + text.length },
    appended: { ...ofStep?.appended, [kind]: appended },
  };
  return { draft, fresh };
}

/** A stream that reconnects gets the step's text from its start, so a delta may repeat what was appended. */
function append(before: Appended, { attempt, offset, text }: TextDelta) {
  const due = before.from + before.text.length + before.held.length;
  const touches = attempt === before.attempt && before.from <= offset && offset <= due;
  const had = touches && offset < due ? (before.text + before.held).slice(offset - before.from) : '';
  if (!touches || !text.startsWith(had)) return { appended: before, fresh: '' };
  const pending = before.held + text.slice(had.length);
  const held = /[\ud800-\udbff]$/.test(pending) ? pending.slice(-1) : '';
  const fresh = pending.slice(0, pending.length - held.length);
  return { appended: { ...before, text: before.text + fresh, held }, fresh };
}

/** What a view that can only append still lacks of a step's whole text. */
export function completeDraft(draft: StreamedText | undefined, kind: TextKind, whole: string): Remainder {
  const { text = '', from = 0 } = draft?.appended[kind] ?? {};
  return remainder(text, whole, from);
}
