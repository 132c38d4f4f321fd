import { hash, randomBytes, randomUUID } from 'node:crypto';

/** All the chance that an engine knows of. The simulation gives it a seeded one. */
export interface Ids {
  uuid(): string;
  /** So many bytes that nobody can guess, in hex. */
  secret(bytes: number): string;
  /** From 0 up to, but not including, 1. */
  fraction(): number;
}

export const randomIds: Ids = {
  uuid: () => randomUUID(),
  secret: (bytes) => randomBytes(bytes).toString('hex'),
  fraction: () => Math.random(),
};

/** A `personKey` is free text, so only its hash goes into a subject or a key. */
export function userToken(personKey: string): string {
  return hash('sha256', JSON.stringify(personKey)).slice(0, 32);
}
