import { omit } from 'es-toolkit/object';
import type { CallProgress, ProgressReport, ThreadlogEvent } from '@threadlog/events';
import { endsOpenTurn, isOpen } from '@threadlog/turn';
import type { StoredEvent } from '@threadlog/log';
import type { PastEvents } from '../conversations/past-events';

/** Of reports that wait for their events. Past this, a call shows nothing until its next. */
const MOST_HELD = 256;

export const callOfReport = ({ turn_id, call_id }: CallProgress) => `${turn_id} ${call_id}`;

/**
 * Reports and events travel apart. For one conversation, this holds a report back until the events before it have
 * passed, and drops one whose call has ended, or has reported since through another engine.
 */
export class ProgressOrder {
  /** The version after which it has seen every event. */
  private seenAfter?: number;
  private lastTurnEnd = 0;
  /** By call of the open turn, the version below which its reports are outdated. */
  private readonly outdatedBelow = new Map<string, number>();
  private readonly held = new Map<string, ProgressReport>();
  /** By turn, the calls that were open when the stream came in. */
  private readonly openAtFirst = new Map<string, Set<string>>();

  constructor(private readonly past: Pick<PastEvents, 'turnAt'>) {}

  /** Notes an event, and gives the reports that have waited for it, which `admit` may then pass. */
  afterEvent(event: ThreadlogEvent): ProgressReport[] {
    this.seenAfter ??= event.version;
    if (event.type === 'ActionExecuted' || event.type === 'ActionFailed')
      this.outdatedBelow.set(event.data.call_id, Infinity);
    if (endsOpenTurn(event)) {
      this.lastTurnEnd = event.version;
      this.outdatedBelow.clear();
      this.openAtFirst.clear();
    }
    const due = [...this.held.values()].filter(({ after_version }) => after_version <= event.version);
    for (const report of due) this.held.delete(callOfReport(report));
    return due;
  }

  /** The report as clients get it, if it may follow `last`, which is the last event that has passed. */
  async admit(report: ProgressReport, last: StoredEvent): Promise<CallProgress | undefined> {
    const { after_version: sentAt, call_id } = report;
    if (sentAt > last.event.version) return void this.hold(report);
    if (sentAt < this.lastTurnEnd || sentAt < (this.outdatedBelow.get(call_id) ?? 0)) return undefined;
    const mayHaveEndedUnseen = sentAt < (this.seenAfter ?? 0);
    if (mayHaveEndedUnseen && !(await this.wasOpen(report, last))) return undefined;
    this.outdatedBelow.set(call_id, sentAt);
    return omit(report, ['conversation_id', 'after_version']);
  }

  hold(report: ProgressReport): void {
    const earlier = this.held.get(callOfReport(report));
    const isWanted = earlier ? earlier.after_version <= report.after_version : this.held.size < MOST_HELD;
    if (isWanted) this.held.set(callOfReport(report), report);
  }

  private async wasOpen({ turn_id, call_id }: ProgressReport, last: StoredEvent): Promise<boolean> {
    if (!this.openAtFirst.has(turn_id)) {
      const { calls, ending } = await this.past.turnAt(last.event.version, turn_id, last);
      this.openAtFirst.set(turn_id, new Set(ending ? [] : calls.filter(isOpen).keys()));
    }
    return this.openAtFirst.get(turn_id)?.has(call_id) ?? false;
  }
}
