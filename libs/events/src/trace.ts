import { hash } from 'node:crypto';

/** W3C Trace Context, as the request that brought a message had it. */
export interface TraceContext {
  traceparent?: string;
  tracestate?: string;
}

export interface TurnPlace {
  conversationId: string;
  turnId: string;
}

// These are derived, so that a turn that is exported twice has the same ids, and an engine can name a span early.

const hexOf = ({ conversationId, turnId }: TurnPlace, ...parts: string[]) =>
  hash('sha256', JSON.stringify([conversationId, turnId, ...parts]));

export const traceIdOf = (turn: TurnPlace) => hexOf(turn, 'trace').slice(0, 32);

export const spanIdOf = (turn: TurnPlace, kind: 'run' | 'step' | 'call', id: string) =>
  hexOf(turn, kind, id).slice(0, 16);

/** The caller's `traceparent`, with the span of one call as the parent. */
export function traceparentOfCall(traceparent: string, turn: TurnPlace, callId: string): string {
  return traceparent
    .split('-')
    .with(2, spanIdOf(turn, 'call', callId))
    .join('-');
}
