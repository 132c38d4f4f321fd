import { wakesEngine } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { Bus } from '../bus';
import { systemClock } from '../clock';
import type { Clock } from '../clock';
import type { Cursor } from '../cursor';
import { randomIds } from '../ids';
import type { Ids } from '../ids';
import type { Log } from '../log';
import { FAULTLESS_LINK } from './link';
import type { LinkEnd } from './link';
import { MemoryBodies } from './memory-bodies';
import type { ReadBody } from './memory-bodies';
import { MemoryLog } from './memory-log';
import { MemoryState, StoredValues } from './memory-state';
import { memoryWire } from './memory-wire';
import type { Listeners } from './memory-wire';
import { StoredEvents } from './stored-events';
import { WakeUpQueue } from './wake-up-queue';

export interface MemoryServerOptions {
  clock?: Clock;
  ids?: Ids;
  /** Reads the bodies that this server does not have, for a conversation that began in another log. */
  readOtherBody?: ReadBody;
  /** Called before the writer learns that its event is stored. */
  onAppend?: (event: ThreadlogEvent) => void;
}

/** Holds in memory what NATS would, for as long as the object lasts. Any number of clients connect to it. */
export class MemoryServer {
  readonly events = new StoredEvents();
  readonly identity: string;
  readonly wakeUps: WakeUpQueue;
  private readonly bodies = new Map<string, Buffer>();
  private readonly values = new StoredValues().setMaxListeners(0);
  private readonly listeners: Listeners = new Map();
  private readonly usual: LinkEnd;

  constructor(private readonly options: MemoryServerOptions = {}) {
    const { clock = systemClock, ids = randomIds } = options;
    this.usual = { clock, ids, link: FAULTLESS_LINK };
    this.identity = ids.uuid();
    this.wakeUps = new WakeUpQueue(clock, ids);
  }

  /** By default over a link with no faults, and with the server's own clock and ids. */
  connect(own: Partial<LinkEnd> = {}): { log: Log; bus: Bus } {
    const connection = { ...this.usual, ...own };
    const bodies = new MemoryBodies(this.bodies, connection, this.options.readOtherBody);
    const log = new MemoryLog(this, connection, bodies, new MemoryState(this.values, connection));
    return { log, bus: new Bus(memoryWire(this.listeners, connection), 'memory', connection.clock) };
  }

  /** The server's half of an append. */
  write(json: string, after: Cursor, engineId?: string): Cursor | 'refused' {
    const stored = this.events.write(json, after);
    if (!stored) return 'refused';
    if (wakesEngine(stored.event)) this.wakeUps.add(stored.conversationId, stored.cursor, engineId);
    this.options.onAppend?.(stored.event);
    return stored.cursor;
  }
}
