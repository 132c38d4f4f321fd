// What a person is told. The gateway's own texts for an outage are written for programs and operators.
import { GatewayError } from '@threadlog/api/client';
import type { Outage } from './outages';

export const OUTAGE_WORDS: Record<Outage, { cause: string; effect: string; service: string }> = {
  offline: {
    cause: 'Offline: the server does not answer.',
    effect: 'What you see may be out of date.',
    service: 'Check your network and the gateway.',
  },
  log: {
    cause: 'The event log is out of reach.',
    effect: 'Nothing can be sent or decided, and what you see may be out of date.',
    service: 'Check NATS.',
  },
  full: {
    cause: 'The event log is full.',
    effect: 'Nothing can be sent or decided.',
    service: 'Overview says which limit is reached.',
  },
  engines: {
    cause: 'No engine is running.',
    effect: 'Agents stand still, and nothing can be sent or decided.',
    service: 'Start an engine.',
  },
  database: {
    cause: 'The history database is out of reach.',
    effect: 'Agents go on, but turns, approvals and figures may be out of date.',
    service: 'Check PostgreSQL.',
  },
  history: {
    cause: 'History is behind.',
    effect: 'Agents go on, but new turns and approvals may be missing here.',
    service: 'Check the projector.',
  },
};

/** The console did not try, since it knows that it would fail. */
export class NotTriedError extends Error {
  constructor(outage: Outage) {
    super(OUTAGE_WORDS[outage].cause);
  }
}

/** Undefined when the gateway gave no answer. */
export const statusOf = (error: unknown) => (error instanceof GatewayError ? error.status : undefined);

/** The request may have taken effect all the same. */
export const isUnconfirmed = (error: unknown) =>
  error instanceof GatewayError && (error.status ?? 500) >= 500;

/** Its cause lies with the services, and not with what was asked. */
export const isPassing = (error: unknown) => error instanceof NotTriedError || isUnconfirmed(error);

export function whyNotRead(error: Error): string {
  if (!isUnconfirmed(error)) return error.message;
  // A 503 to a read names its cause, such as a quarantine.
  return `${statusOf(error) === 503 ? error.message : 'The server did not answer.'} Trying again…`;
}

/** `undone` is such as "Not stopped." */
export function whyNotDone(error: Error, undone: string): string {
  if (isUnconfirmed(error))
    return 'The server did not confirm that, so it may not have happened. It is safe to try again.';
  return `${undone} ${error.message}`;
}
