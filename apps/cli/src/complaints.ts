import { counted } from './render';

const SHOWN_OF_A_FILE = 10;
const SHOWN_IN_ALL = 25;
const MOST_CAUSES = 10;
const OTHER_CAUSES = 'Other causes.';

/** Says the first few of many complaints, and counts the rest by their cause. */
export class Complaints {
  private readonly shownByFile = new Map<string, number>();
  private shown = 0;
  private readonly rest = new Map<string, { count: number; firstPlace: string }>();

  constructor(
    private readonly noun: 'problem' | 'warning',
    private readonly say: (line: string) => void,
  ) {}

  /** `place` is `FILE` or `FILE:LINE`. */
  add(place: string, text: string): void {
    const file = place.replace(/:\d+$/, '');
    const shownOfFile = this.shownByFile.get(file) ?? 0;
    if (shownOfFile < SHOWN_OF_A_FILE && this.shown < SHOWN_IN_ALL) {
      this.shownByFile.set(file, shownOfFile + 1);
      this.shown++;
      this.say(`${place}: ${this.noun === 'warning' ? 'warning: ' : ''}${text}`);
      return;
    }
    const own = causeOf(text);
    const cause = this.rest.has(own) || this.rest.size < MOST_CAUSES ? own : OTHER_CAUSES;
    const { count = 0, firstPlace = place } = this.rest.get(cause) ?? {};
    this.rest.set(cause, { count: count + 1, firstPlace });
  }

  sayRest(): void {
    for (const [cause, { count, firstPlace }] of this.rest) {
      this.say(`${counted(count, `more ${this.noun}`)}, from ${firstPlace} on: ${cause}`);
    }
  }
}

/** Its first line, without the positions that differ from one record to the next. */
function causeOf(text: string): string {
  const [line = ''] = text.split('\n', 1);
  return line.replace(/\b(Conversation|Item|Message) \d+: | at column \d+/g, '');
}
