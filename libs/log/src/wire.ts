/** `absent`: nobody got the request. `late`: it may still be carried out. */
export type Silence = 'absent' | 'late';

export type Unsubscribe = () => void;

/** `replyTo` is the subject on which the sender waits for answers, if it does. */
export type Hear = (text: string, replyTo?: string) => void;

/** Carries texts by subject, in the order in which one client sent them. It stores none, and may lose any. */
export interface Wire {
  /** The subject may end in `.*`. Those who could each answer one request name the same `queue`. */
  listen(subject: string, hear: Hear, queue?: string): Unsubscribe;
  publish(subject: string, text: string, replyTo?: string): void;
  request(subject: string, text: string, timeoutMs: number): Promise<{ text: string } | Silence>;
  /** A subject that nobody else has. An empty text may come on it, to say that a question found no listener. */
  newInbox(): string;
  /** What is sent just after this resolves leaves together with all else that waited for it. */
  endOfTick(): Promise<void>;
}
