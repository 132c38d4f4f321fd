import { mapAsync, sortBy, uniq } from 'es-toolkit/array';
import { LRUCache } from 'lru-cache';
import { belongsTo, LIMITS, ownerOf, personKey, RefusalError } from '@threadlog/events';
import type { Note, NotePointer, Person } from '@threadlog/events';
import { namedBody } from './body-store';
import type { Clock } from './clock';
import { isTombstone } from './entries';
import { unlessDamaged } from './errors';
import { userToken } from './ids';
import type { Ids } from './ids';
import { Lines } from './lines';
import type { Log } from './log';
import { retryThroughOutage } from './retry';
import type { Patience } from './retry';

/** The salt keeps the hash in a pointer, which outlives an erasure, from confirming a guess at the text. */
interface NoteBody {
  text: string;
  salt: string;
}

const AT_ONCE = { concurrency: 32 };
const CACHE_CHARACTERS = 4_000_000;

const keyOf = (person: Person) => `notes.${userToken(personKey(person))}`;

/**
 * What agents remember of each person. A note's text is a body of the conversation that made it, and all else has
 * only pointers to that. Every read asks the conversation first, so a note is gone as soon as that is hidden or erased.
 */
export class Notes {
  /** By the key of its body, which never changes. */
  private readonly texts = new LRUCache<string, string>({
    maxSize: CACHE_CHARACTERS,
    sizeCalculation: (text, key) => text.length + key.length,
  });
  /** This only spares one person's calls a race with each other. The revision is what keeps the list right. */
  private readonly writes = new Lines();

  constructor(
    private readonly ports: { log: Log; clock: Clock; ids: Ids },
    private readonly patience: Patience,
  ) {}

  /** The person's notes as they are now, oldest first. */
  list(person: Person): Promise<Note[]> {
    return this.patiently(async () => {
      const { pointers, revision } = await this.pointersOf(person);
      const { notes, kept } = await this.lookUp(person, pointers);
      // It only saves later reads, so it may lose a race, and a full log may refuse it.
      if (kept.length < pointers.length) await this.store(person, kept, revision).catch(() => {});
      return notes;
    });
  }

  /** Notes that an earlier `list` gave, but for those whose conversation has gone since. It writes nothing. */
  async read(person: Person, pointers: readonly NotePointer[]): Promise<Note[]> {
    return (await this.patiently(() => this.lookUp(person, pointers))).notes;
  }

  /** Gives the note's id. For a text that the person has already, it is that note's. */
  add(person: Person, { id, conversation_id, text }: Omit<Note, 'created_at' | 'ref'>): Promise<string> {
    const { log, clock, ids } = this.ports;
    const content: NoteBody = { text, salt: ids.uuid() };
    const body = namedBody(conversation_id, Buffer.from(JSON.stringify(content)));
    return this.changing(person, async () => {
      const { pointers, revision } = await this.pointersOf(person);
      const { notes, kept } = await this.lookUp(person, pointers);
      const twin = notes.find((note) => note.id === id || note.text === text);
      if (twin) return twin.id;
      if (kept.length >= LIMITS.notes)
        throw new RefusalError(
          'conflict',
          `The user has ${LIMITS.notes} notes, and no room for more. Forget one.`,
        );
      await log.bodies.putOnce(body, this.patience);
      // Notes are ordered by their times, whatever the clocks did.
      const time = Math.max(clock.now(), ...kept.map(({ created_at }) => Date.parse(created_at) + 1));
      const added = { id, conversation_id, created_at: new Date(time).toISOString(), ref: body.ref };
      return (await this.store(person, [...kept, added], revision)) ? id : undefined;
    });
  }

  /** False if the person has no such note. Its text stays in its conversation, as does the call that made it. */
  remove(person: Person, id: string): Promise<boolean> {
    let wasThere = false;
    return this.changing(person, async () => {
      const { pointers, revision } = await this.pointersOf(person);
      const others = pointers.filter((pointer) => pointer.id !== id);
      if (others.length === pointers.length) return wasThere;
      wasThere = true;
      return (await this.store(person, others, revision)) || undefined;
    });
  }

  /** `kept` are the pointers that may yet give a note, so also those into a conversation that is damaged. */
  private async lookUp(person: Person, pointers: readonly NotePointer[]) {
    const sources = uniq(pointers.map(({ conversation_id }) => conversation_id));
    const stateOf = async (id: string) => [id, await this.stateOf(id, person)] as const;
    const states = new Map(await mapAsync(sources, stateOf, AT_ONCE));
    const kept = pointers.filter(({ conversation_id }) => states.get(conversation_id) !== 'gone');
    const withText = async (pointer: NotePointer): Promise<Note[]> => {
      const text = states.get(pointer.conversation_id) === 'there' ? await this.textOf(pointer) : undefined;
      return text === undefined ? [] : [{ ...pointer, text }];
    };
    return { kept, notes: sortBy((await mapAsync(kept, withText, AT_ONCE)).flat(), ['created_at']) };
  }

  private async stateOf(conversationId: string, person: Person): Promise<'there' | 'gone' | 'damaged'> {
    const last = await this.ports.log.lastEntry(conversationId, this.patience);
    if (!last || isTombstone(last)) return 'gone';
    if (!('event' in last)) return 'damaged';
    return belongsTo(ownerOf(last.event), person) ? 'there' : 'gone';
  }

  private async textOf({ ref }: NotePointer): Promise<string | undefined> {
    const known = this.texts.get(ref.key);
    if (known !== undefined) return known;
    const json = await this.ports.log.bodies.get(ref).catch(unlessDamaged);
    if (json === undefined) return undefined;
    const { text } = JSON.parse(json) as NoteBody;
    this.texts.set(ref.key, text);
    return text;
  }

  private async pointersOf(person: Person) {
    const entry = await this.ports.log.state.get<NotePointer[]>(keyOf(person));
    return { pointers: entry?.value ?? [], revision: entry?.revision ?? 0 };
  }

  private store(person: Person, pointers: NotePointer[], revision: number): Promise<boolean> {
    return this.ports.log.state.update(keyOf(person), pointers, revision);
  }

  /** `attempt` gives undefined when another writer was first, and is then made again. */
  private changing<T>(person: Person, attempt: () => Promise<T | undefined>): Promise<T> {
    return this.writes.run(personKey(person), async () => {
      for (;;) {
        const result = await this.patiently(attempt);
        if (result !== undefined) return result;
      }
    });
  }

  private patiently<T>(work: () => Promise<T>): Promise<T> {
    return retryThroughOutage(work, this.patience, this.ports.clock);
  }
}
