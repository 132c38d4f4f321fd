import { isUuid } from '@threadlog/events';

export const TYPE_HEADER = 'Threadlog-Type';
export const WAKE_HEADER = 'Threadlog-Wake';

/** On a waking event, the engine that appended it. */
export const WRITER_HEADER = 'Threadlog-Engine';

export const PARTS = ['events', 'bodies', 'state'] as const;
export type Part = (typeof PARTS)[number];

/** Every stream and bucket of one installation, and every subject that is not the bus's. */
export class Names {
  readonly stream: string;
  readonly allEvents: string;
  readonly bodies: string;
  readonly state: string;
  /** The log's stream, and those behind the two buckets. */
  readonly streams: Record<Part, string>;

  constructor(readonly namespace: string) {
    this.stream = namespace.toUpperCase();
    this.allEvents = `${namespace}.events.>`;
    this.bodies = `${namespace}-bodies`;
    this.state = `${namespace}-state`;
    this.streams = { events: this.stream, bodies: `OBJ_${this.bodies}`, state: `KV_${this.state}` };
  }

  stateKey(key: string): string {
    return `$KV.${this.state}.${key}`;
  }

  conversation(id: string): string {
    // Anything else could be a wildcard that matches other conversations.
    if (!isUuid(id)) throw new TypeError('A conversation id must be a UUID in lower case.');
    return `${this.namespace}.events.${id.slice(-1)}.${id}`;
  }

  wakeUpsFor(engineId: string): string {
    return `${this.namespace}.engines.${engineId}.wake-ups`;
  }
}

/** For a namespace or a subscriber. Lower case only: a name becomes a stream's, or a directory on the server. */
export function isPlainName(name: unknown): name is string {
  return typeof name === 'string' && /^[a-z0-9][a-z0-9_-]{0,63}$/.test(name);
}

export function conversationOf(subject: string): string {
  return subject.slice(subject.lastIndexOf('.') + 1);
}
