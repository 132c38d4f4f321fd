import type { Attributes } from '@opentelemetry/api';
import type { Totals } from '@threadlog/events';

/** Times are in milliseconds. */
export interface TurnSpan {
  id: string;
  /** Absent for the turn's own span. */
  parent?: TurnSpan;
  name: string;
  /** It stands for a request to a model. */
  isClient?: boolean;
  start: number;
  end: number;
  attributes: Attributes;
  /** Exported only if asked for. */
  content: Attributes;
  marks: { name: string; time: number }[];
  /** `message` is content. */
  error?: { type: string; message: string };
}

export interface NamedModel {
  provider?: string;
  model?: string;
}

export interface RunSpan extends TurnSpan {
  /** The run that delegated to it, or the turn's own if it was handed the conversation. */
  above?: RunSpan;
  spent: Totals;
  /** The log has no event for the start of a model call. It follows whatever its run did last. */
  readyAt: number;
  /** Its last model, or else the one that it is known to begin with. */
  asked: NamedModel & { gaveNoAnswer?: boolean };
}

export function advance(run: RunSpan, now: number): void {
  run.readyAt = now;
  run.end = now;
}
