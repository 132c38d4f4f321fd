import { deriveId, RefusalError } from '@threadlog/events';
import type { Delta, Draft } from '@threadlog/events';
import type { Origin } from './facts';
import { evolve } from './recording';
import type { RecordedEvent, Recording, OutsideTurn } from './recording';

export type Entry = { event: RecordedEvent } | { delta: Omit<Delta, 'after_version'> };

export const DEFAULT_AGENT = 'default';

/** The ids of the events that are filled in ahead of a fact's own. */
export const preludeId = (key: string, index: number) => deriveId(key, 'prelude', index);

/** Collects the entries for one fact. `recording` is always the log as it will be after them. */
export class Planner {
  readonly entries: Entry[] = [];
  private preludes = 0;

  constructor(
    readonly conversationId: string,
    readonly turnId: string,
    readonly fact: Origin,
    public recording: Recording,
  ) {}

  /** Only once its message is planned. */
  get turn(): OutsideTurn {
    return this.recording.turns.get(this.turnId) as OutsideTurn;
  }

  emit(id: string, draft: Draft): void {
    const event = { ...draft, id, turnid: this.turnId, time: new Date(this.fact.time).toISOString() };
    this.entries.push({ event });
    this.recording = evolve(this.recording, event);
  }

  refuse(why: string, code: RefusalError['code'] = 'conflict'): never {
    throw new RefusalError(code, `${this.fact.field}: turn ${this.turnId} ${why}.`);
  }

  requireOpen(): void {
    const { ending } = this.turn;
    if (ending) this.refuse(`${ending === 'ThreadStopped' ? 'was stopped' : 'has ended'}; start another`);
  }

  idFor(...parts: (string | number)[]): string {
    return deriveId(this.conversationId, this.turnId, ...parts);
  }

  nextPreludeId(): string {
    while (this.recording.eventIds.has(preludeId(this.fact.key, this.preludes))) this.preludes++;
    return preludeId(this.fact.key, this.preludes);
  }

  /** The run that the fact belongs to. */
  get runId(): string {
    const { executionId: ownRunId = '', runs } = this.turn;
    const { executionId = ownRunId, agent } = this.fact;
    const isOwnRunNamed = ownRunId !== this.idFor('run');
    if (isOwnRunNamed) return executionId;
    // The loop gave its own run no id, so any run of the agent that spoke first is taken for it.
    const firstSpeaker = runs.get(ownRunId)?.agent;
    return firstSpeaker && agent && agent !== firstSpeaker ? executionId : ownRunId;
  }
}
