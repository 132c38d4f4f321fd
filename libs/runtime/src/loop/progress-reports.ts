import { LRUCache } from 'lru-cache';
import { LIMITS, personKey } from '@threadlog/events';
import type { ProgressReport } from '@threadlog/events';
import { logText, sparingWarnings } from '@threadlog/log';
import { omit } from 'es-toolkit/object';
import { isStillOpen } from '../core/actions';
import { callFields } from '../core/drafts';
import { ownerIn } from '../core/identity';
import type { EntryParts } from '../tools/durable-entry';
import { redactedJson } from '../tools/tool-result';
import type { Ports } from './ports';

const BETWEEN_REPORTS_MS = 100;
const KEPT_BYTES = 16 * 1024 * 1024;
const BYTES_PER_REPORT = 512;

type Call = Pick<EntryParts, 'entry' | 'state' | 'redact'>;

export interface CallReporter {
  report(value: unknown): void;
  /** A call that sleeps or waits keeps its last report, for clients that join meanwhile. */
  end(): void;
}

/** Publishes what tools say of their work, at a pace, and keeps each open call's latest. */
export class ProgressReports {
  private readonly latest = new LRUCache<string, { owner: string; report: ProgressReport }>({
    maxSize: KEPT_BYTES,
  });
  private readonly warn: (message: string) => void;

  constructor(
    private readonly ports: Pick<Ports, 'bus' | 'clock' | 'logger'>,
    private readonly betweenReportsMs = BETWEEN_REPORTS_MS,
  ) {
    this.warn = sparingWarnings(ports.logger, ports.clock);
  }

  begin(call: Call): CallReporter {
    const { clock } = this.ports;
    const { started } = call.entry;
    // A tool that is entered again repeats its old reports at once, and only the last of them is news.
    let quietUntil = started.attempts > 1 ? clock.elapsed() + this.betweenReportsMs : -Infinity;
    let unsent: { value: unknown; cancel: () => void } | undefined;
    let hasEnded = false;
    const send = (value: unknown) => {
      unsent?.cancel();
      unsent = undefined;
      quietUntil = clock.elapsed() + this.betweenReportsMs;
      this.publish(call, value);
    };
    return {
      report: (value) => {
        const waitMs = quietUntil - clock.elapsed();
        if (hasEnded) return;
        if (unsent) unsent.value = value;
        else if (waitMs <= 0) send(value);
        else unsent = { value, cancel: clock.after(waitMs, () => send(unsent?.value)) };
      },
      end: () => {
        hasEnded = true;
        if (unsent) send(unsent.value);
        if (!isStillOpen(call.state(), started)) this.latest.delete(keyOf(call));
      },
    };
  }

  /** In one of a person's conversations, or in all of them. */
  latestOf(owner: string, conversationId?: string): ProgressReport[] {
    const own = [...this.latest.values()].filter((kept) => kept.owner === owner).map(({ report }) => report);
    return own.filter(({ conversation_id }) => (conversationId ?? conversation_id) === conversation_id);
  }

  private publish(call: Call, value: unknown): void {
    const state = call.state();
    const { started, turnId: turn_id } = call.entry;
    if (!isStillOpen(state, started)) return;
    try {
      const json = redactedJson(value, call.redact) ?? 'null';
      const bytes = Buffer.byteLength(json);
      if (bytes > LIMITS.progressBytes) throw new Error(`its ${bytes} bytes are over the limit of 32 KiB`);
      const place = { conversation_id: state.id, turn_id, after_version: state.version };
      const report = {
        ...place,
        ...omit(callFields(started), ['iteration']),
        value: JSON.parse(json) as unknown,
      };
      const owner = personKey(ownerIn(state));
      this.latest.set(keyOf(call), { owner, report }, { size: bytes + BYTES_PER_REPORT });
      this.ports.bus.publishProgress(owner, report);
    } catch (error) {
      this.warn(
        `The progress of the tool "${started.call.action_name}" was not sent: ${call.redact(logText(error))}`,
      );
    }
  }
}

const keyOf = ({ entry }: Call) =>
  `${entry.turnId} ${entry.started.executionId} ${entry.started.call.call_id}`;
