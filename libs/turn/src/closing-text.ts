// The event that ends a run has its reply, or the text that it was cut off in. Steps may have said all of that,
// its beginning or none of it.

export interface Said {
  text: string;
  calls: readonly unknown[];
  output_json?: string;
}

/** What must follow a text that was shown, for the reader to have the whole. */
export interface Remainder {
  text: string;
  /** What was shown is not how the whole begins, so `text` is the whole. */
  startsOver: boolean;
}

export function remainder(shown: string, whole: string, shownFrom = 0): Remainder {
  return whole.startsWith(shown, shownFrom)
    ? { text: whole.slice(shownFrom + shown.length), startsOver: false }
    : { text: whole, startsOver: whole !== '' };
}

/** Imports join steps with blank lines, and outside loops trim their replies. */
const readAlike = (a: string, b: string) => a === b || a.replace(/\s/g, '') === b.replace(/\s/g, '');

/** The part of a closing text that the run's steps since its last call have not said. */
export function unsaidText(steps: readonly Said[], closingText: string): Remainder {
  const closingSteps = steps.slice(steps.findLastIndex(({ calls }) => calls.length > 0) + 1);
  const said = closingSteps.map(({ text }) => text).join('');
  const last = closingSteps.findLast(({ text }) => text !== '');
  const isSaid = [last?.output_json, last?.text, said].some(
    (text) => text !== undefined && readAlike(text, closingText),
  );
  return isSaid ? { text: '', startsOver: false } : remainder(said, closingText);
}

/** The steps with the closing text in them once. `plainStep` makes a step that only says something. */
export function withClosingText<Step extends Said>(
  steps: readonly Step[],
  closingText: string | null | undefined,
  plainStep: (text: string) => Step,
): readonly Step[] {
  const { text, startsOver } = unsaidText(steps, closingText ?? '');
  if (text === '') return steps;
  const last = steps.at(-1);
  const continuesLast = last?.calls.length === 0 && !startsOver;
  return continuesLast ? steps.with(-1, { ...last, text: last.text + text }) : [...steps, plainStep(text)];
}

/** The texts of the parts that have one, with a blank line between them. */
export function asParagraphs(parts: readonly { text?: string | null }[]): string {
  return parts
    .map(({ text }) => text)
    .filter(Boolean)
    .join('\n\n');
}
