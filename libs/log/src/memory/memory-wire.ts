import { within } from '../clock';
import type { Hear, Silence, Wire } from '../wire';
import type { Link, LinkEnd } from './link';

/** Who listens on a server in memory, by subject. */
export type Listeners = Map<string, Set<{ link: Link; hear: Hear }>>;

/** One client's view of a MemoryServer's messages. */
export function memoryWire(listeners: Listeners, { link, clock, ids }: LinkEnd): Wire {
  const listenersOf = (subject: string) =>
    [subject, subject.replace(/[^.]+$/, '*')]
      .flatMap((pattern) => [...(listeners.get(pattern) ?? [])])
      .filter((listener) => listener.link.isUp);

  const wire: Wire = {
    newInbox: () => `inbox.${ids.uuid()}`,
    endOfTick: () => Promise.resolve(),

    listen(subject, hear) {
      const listener = { link, hear };
      const ofSubject = listeners.get(subject) ?? new Set();
      listeners.set(subject, ofSubject.add(listener));
      return () => {
        if (ofSubject.delete(listener) && ofSubject.size === 0) listeners.delete(subject);
      };
    },

    publish: (subject, text, replyTo) =>
      link.toServer(() => {
        for (const listener of listenersOf(subject))
          listener.link.toClient(() => listener.hear(text, replyTo));
      }),

    async request(subject, text, timeoutMs) {
      const inbox = wire.newInbox();
      let stopListening = () => {};
      const answer = new Promise<{ text: string } | Silence>((resolve) => {
        stopListening = wire.listen(inbox, (reply) => resolve({ text: reply }));
        link.toServer(() => {
          const present = listenersOf(subject);
          const listener = present[Math.floor(ids.fraction() * present.length)];
          if (listener) listener.link.toClient(() => listener.hear(text, inbox), 'request');
          else link.toClient(() => resolve('absent'));
        });
      });
      return (await within(clock, timeoutMs, answer).finally(stopListening)) ?? 'late';
    },
  };
  return wire;
}
