import { omit, omitBy } from 'es-toolkit/object';
import { keptInTab } from '../shell/preferences';
import type { Observable } from '../ui/observable';
import type { Attachment } from './attachments';

/** A message's place is its conversation's id, or this for one that starts a conversation. */
export const NEW = 'new';

export interface TypedMessage {
  text: string;
  files: Attachment[];
  agent?: string;
  /** The turn that it is an edit of. */
  replaces?: string;
  /** It came back after a try that may have arrived. While its text is the same, so is its idempotency key. */
  tried?: { key: string; text: string };
}

export interface UnsentMessage extends TypedMessage {
  /** What was being written when an edit began. It comes back afterwards. */
  setAside?: TypedMessage;
}

export const BLANK: UnsentMessage = { text: '', files: [] };

export const isBlank = ({ text, files }: TypedMessage) => text.trim() === '' && files.length === 0;

/** The place of a text that belongs to one call, gate or turn of a conversation. */
export const placeIn = (conversationId: string, kind: 'answer' | 'arguments' | 'reason' | 'edit', id = '') =>
  `${conversationId}/${kind}/${id}`;

/** What a person has written and not sent, for each place. */
export class Unsent {
  readonly all: Observable<Record<string, UnsentMessage | undefined>>;

  constructor(person: string) {
    this.all = keptInTab(`unsent.${person}`, {});
  }

  at(place: string): UnsentMessage {
    return this.all.get()[place] ?? BLANK;
  }

  change(place: string, change: Partial<TypedMessage>): void {
    this.put(place, { ...this.at(place), ...change });
  }

  /** An edit of that turn that was begun before is taken up again. */
  beginEdit(place: string, edit: TypedMessage): void {
    const now = this.at(place);
    if (now.replaces === edit.replaces) return;
    if (now.replaces !== undefined) this.put(placeIn(place, 'edit', now.replaces), omit(now, ['setAside']));
    const begun = this.all.get()[placeIn(place, 'edit', edit.replaces)];
    this.discard(placeIn(place, 'edit', edit.replaces));
    this.put(place, { ...(begun ?? edit), setAside: now.setAside ?? now });
  }

  /** After a send, or an edit that is given up. The chosen agent stays. */
  clear(place: string): void {
    const { setAside, agent } = this.at(place);
    this.put(place, setAside ?? { ...BLANK, agent });
  }

  /** Returns a message that was not sent, in front of whatever has been written since. */
  putBack(place: string, message: TypedMessage): void {
    const now = this.at(place);
    if (message.replaces !== undefined && now.replaces === undefined) return this.beginEdit(place, message);
    const before = (later: TypedMessage): TypedMessage => ({
      ...later,
      text: [message.text, later.text].filter(Boolean).join('\n\n'),
      files: [...message.files, ...later.files],
      tried: message.tried,
    });
    this.put(place, now.setAside ? { ...now, setAside: before(now.setAside) } : before(now));
  }

  move(from: string, to: string): void {
    this.put(to, this.at(from));
    this.clear(from);
  }

  /** The places in it go too. */
  discard(place: string): void {
    this.all.set(omitBy(this.all.get(), (_, kept) => kept === place || kept.startsWith(`${place}/`)));
  }

  private put(place: string, message: UnsentMessage): void {
    this.all.set({ ...this.all.get(), [place]: message });
  }
}
