import type { Delta } from '@threadlog/events';

const OPEN = '<think>';
const CLOSE = '</think>';
const MOST_LEADING_SPACE = 256;

/** Parts a leading <think>…</think> from the text, wherever the stream's pieces happen to end. */
export class ThinkTags {
  private stage: 'before' | 'inside' | 'after' | 'text' = 'before';
  /** What may turn out to be the beginning of a tag. */
  private held = '';

  constructor(private readonly write: (kind: Delta['kind'], text: string) => void) {}

  read(piece: string): void {
    if (this.stage === 'text') return this.write('text', piece);
    const pending = this.held + piece;
    this.held = '';
    if (this.stage === 'inside') return this.readInside(pending);
    const trimmed = pending.trimStart();
    if (this.stage === 'after') return trimmed === '' ? undefined : this.goOn('text', trimmed);
    if (trimmed.startsWith(OPEN)) return this.goOn('inside', trimmed.slice(OPEN.length));
    if (OPEN.startsWith(trimmed) && pending.length < MOST_LEADING_SPACE) this.held = pending;
    else this.goOn('text', pending);
  }

  /** At the end of a block of text. */
  flush(): void {
    const { held } = this;
    this.held = '';
    if (this.stage === 'inside') this.write('reasoning', held);
    else if (held !== '') this.goOn('text', held);
  }

  private readInside(pending: string): void {
    const end = pending.indexOf(CLOSE);
    if (end >= 0) {
      this.write('reasoning', pending.slice(0, end));
      return this.goOn('after', pending.slice(end + CLOSE.length));
    }
    const lastTag = pending.slice(Math.max(0, pending.lastIndexOf('<')));
    this.held = CLOSE.startsWith(lastTag) ? lastTag : '';
    this.write('reasoning', pending.slice(0, pending.length - this.held.length));
  }

  private goOn(stage: ThinkTags['stage'], rest: string): void {
    this.stage = stage;
    this.read(rest);
  }
}
