import type { Delta } from '@threadlog/events';
import { Markers } from './markers';
import {
  CLOSING_TAGS,
  isOnlyMentioned,
  LOOKAHEAD,
  OPENING_TAGS,
  partsOfBareHarmony,
  REPLY_CLOSINGS,
  REPLY_OPENINGS,
} from './reasoning-tags';

const MOST_LEADING_SPACE = 256;
/** Each look at a closing tag reads all the text before it. A text with this many mentions is about such tags. */
const MOST_MENTIONS = 16;

const AT_START = new Markers([...CLOSING_TAGS.keys(), ...REPLY_OPENINGS]);
const IN_TEXT = new Markers([...OPENING_TAGS.keys()]);
const IN_WRAPPED_REPLY = new Markers(REPLY_CLOSINGS);
const IN_REASONING = new Map([...CLOSING_TAGS].map(([open, close]) => [open, new Markers([close])]));

interface Listener {
  write(kind: Delta['kind'], text: string): void;
  /** A closing tag has shown that all the text so far was this reasoning. */
  textWasReasoning(reasoning: string): void;
}

/** Parts leading reasoning from the text, with its opening tag or without, wherever the stream's pieces happen to end. */
export class ThinkTags {
  private stage: 'start' | 'reasoning' | 'text' = 'start';
  /** The tags that matter once the start is past. */
  private awaited = IN_TEXT;
  private followsATag = false;
  /** What may turn out to be the beginning of a tag. */
  private held = '';
  private text = '';
  private mentions = 0;

  constructor(private readonly listener: Listener) {}

  read(piece: string): void {
    this.held += piece;
    this.readHeld(false);
  }

  /** At the end of a block of text. */
  flush(): void {
    this.readHeld(true);
  }

  /** At the end of the answer. */
  end(): void {
    this.flush();
    const parts = partsOfBareHarmony(this.text);
    if (!parts) return;
    this.takeTextFor(parts.reasoning);
    this.listener.write('text', parts.reply);
  }

  private readHeld(isLast: boolean): void {
    let goesOn = true;
    while (goesOn && this.held !== '')
      goesOn = this.stage === 'start' ? this.readStart(isLast) : this.readToTag(isLast);
  }

  /** Like `readToTag`, it gives false if it needs the next piece. */
  private readStart(isLast: boolean): boolean {
    const trimmed = this.held.trimStart();
    if (this.followsATag) this.held = trimmed;
    const { at, marker } = AT_START.firstIn(trimmed.slice(0, MOST_LEADING_SPACE));
    if (at > 0 || marker === undefined) {
      const mayBecomeATag = at === 0 && !isLast && this.held.length < MOST_LEADING_SPACE;
      if (!mayBecomeATag) this.stage = 'text';
      return !mayBecomeATag;
    }
    this.held = trimmed.slice(marker.length);
    this.followsATag = true;
    const closing = IN_REASONING.get(marker);
    this.awaited = closing ?? IN_WRAPPED_REPLY;
    if (closing) this.stage = 'reasoning';
    return true;
  }

  private readToTag(isLast: boolean): boolean {
    const { at, marker } = this.awaited.firstIn(this.held);
    this.pass(marker === undefined && isLast ? this.held.length : at);
    if (marker === undefined) return false;
    const after = this.held.slice(marker.length);
    if (this.awaited === IN_TEXT) {
      if (after.length < LOOKAHEAD && !isLast) return false;
      if (this.mentions >= MOST_MENTIONS || isOnlyMentioned(this.text, marker, after)) {
        this.mentions++;
        this.pass(marker.length);
        return true;
      }
      this.takeTextFor(this.text);
    }
    this.held = after;
    if (this.awaited !== IN_WRAPPED_REPLY) this.startOver();
    return true;
  }

  private pass(length: number): void {
    const passed = this.held.slice(0, length);
    this.held = this.held.slice(length);
    if (this.stage === 'text') this.text += passed;
    this.listener.write(this.stage === 'text' ? 'text' : 'reasoning', passed);
  }

  private takeTextFor(reasoning: string): void {
    this.text = '';
    this.listener.textWasReasoning(reasoning.trim() === '' ? '' : reasoning);
  }

  private startOver(): void {
    this.stage = 'start';
    this.awaited = IN_TEXT;
    this.followsATag = true;
  }
}
