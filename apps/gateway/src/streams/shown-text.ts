import type { Delta } from '@threadlog/event-log';

interface Shown {
  attempt: number;
  start: number;
  text: string;
}

/** For protocols that can only append: what a client has been shown of each step's text. */
export class ShownText {
  private readonly steps = new Map<string, Shown>();

  /** `joinsMidway` shows a step's text from wherever the stream came in. Otherwise such text waits for its event. */
  constructor(private readonly joinsMidway = false) {}

  /** The text to append. After a gap or a second attempt there is none, until `rest`. */
  add({ step_id, attempt, offset, text }: Delta): string {
    const shown = this.steps.get(step_id) ?? { attempt, start: this.joinsMidway ? offset : 0, text: '' };
    if (attempt !== shown.attempt || offset !== shown.start + shown.text.length) return '';
    this.steps.set(step_id, { ...shown, text: shown.text + text });
    return text;
  }

  has(stepId: string): boolean {
    return this.steps.has(stepId);
  }

  /** What completes a step's text. If a second attempt said something else, that is all of it, as a new paragraph. */
  rest(stepId: string, whole: string): string {
    const { start = 0, text = '' } = this.steps.get(stepId) ?? {};
    this.steps.delete(stepId);
    return whole.startsWith(text, start) ? whole.slice(start + text.length) : whole && `\n\n${whole}`;
  }
}
