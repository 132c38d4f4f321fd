import type { Unsubscribe } from '../bus';
import type { Ids } from '../ids';
import type { Link } from './link';

export interface Listener {
  link: Link;
  /** `reply` sends an answer back to whoever published the message. */
  hear: (message: never, reply: (answer: unknown) => void) => void;
}

/** Who listens to what, on a server in memory. */
export class Subjects {
  private readonly listeners = new Map<string, Set<Listener>>();

  constructor(private readonly ids: Ids) {}

  add(subject: string, listener: Listener): Unsubscribe {
    const listeners = this.listeners.get(subject) ?? new Set();
    this.listeners.set(subject, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.listeners.delete(subject);
    };
  }

  everyListener(subject: string): Listener[] {
    return [...(this.listeners.get(subject) ?? [])].filter(({ link }) => link.isUp);
  }

  anyListener(subject: string): Listener | undefined {
    const listeners = this.everyListener(subject);
    return listeners[Math.floor(this.ids.fraction() * listeners.length)];
  }
}
