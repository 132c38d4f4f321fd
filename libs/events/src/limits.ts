const KIB = 1024;
const MIB = 1024 * KIB;

export const LIMITS = {
  messageBytes: MIB,
  toolOutputBytes: 64 * MIB,
  /** A longer output goes to the object store; its event and the model get this much of it. */
  inlineOutputBytes: 64 * KIB,
  errorBytes: 16 * KIB,
  publicErrorBytes: KIB,
  /** An end user's roles and context together, as JSON. Each of their messages stores them. */
  claimsBytes: 8 * KIB,
  reasonCharacters: 2000,
  /** Of one message or one result. */
  files: 10,
  /** Of those files together. In base64 they still fit in a request's body. */
  fileBytes: 10 * MIB,
  clientTools: 128,
  /** A page's tools and context together, as JSON. Each of its messages stores them. */
  pageExtrasBytes: 256 * KIB,
  /** Each of a message's `page`, `metadata` and `output`, as JSON. */
  messageJsonBytes: 16 * KIB,
  titleCharacters: 200,
  searchCharacters: 200,
  modelReplyBytes: 16 * MIB,
  callsPerStep: 1000,
  /** Of one call to a durable tool, with its sleeps. */
  toolSteps: 1000,
  /** Of one step's value, as JSON. */
  toolStepBytes: MIB,
  /** Of one call's values together. */
  allToolStepBytes: 16 * MIB,
  /** Of one report of progress, as JSON. */
  progressBytes: 32 * KIB,
  /** That join one turn. Together they may be as large as one message. */
  steers: 100,
  /** In one turn. */
  handoffs: 5,
  /** That one conversation waits for at once, and that may report with no message of a person between. */
  backgroundJobs: 100,
  /** That agents remember of one person. */
  notes: 100,
  noteCharacters: 1000,
  /** Of one page of an answer, unless its one item is larger. */
  pageBytes: 8 * MIB,
};

/** What one person may use, over all gateways and engines. These are the defaults of settings. */
export const PERSON_LIMITS = {
  /** Messages a minute, or 0 for no limit. Other requests have multiples of it. */
  rate: 600,
  /** What they put in the log, or 0 for no limit. */
  bytesPerHour: 128 * MIB,
  bytesPerDay: 512 * MIB,
  /** Active or paused. As many completed ones are kept. */
  missions: 100,
  /** The least time between two ticks of an end user's mission. */
  tickGapSeconds: 60,
};

export type PersonLimits = typeof PERSON_LIMITS;

/** What an event with little data takes in the log. */
export const EVENT_BYTES = KIB;

/** The events of the shortest turn, beside its message's own data. */
export const TURN_BYTES = 4 * EVENT_BYTES;

/** Whether so many messages, of this size together, may wait their turn in one conversation. */
export const fitsInQueue = (messages: number, bytes: number) => messages <= 1000 && bytes <= 64 * MIB;

export const QUEUE_IS_FULL =
  "The conversation's queue is full: at most 1,000 messages or 64 MiB may wait. Send again when some have had their turn";

const encoder = new TextEncoder();

/** The whole characters of `text` that fit in so many UTF-8 bytes. */
export function firstBytes(text: string, bytes: number): string {
  if (text.length * 3 <= bytes) return text;
  const { read } = encoder.encodeInto(text, new Uint8Array(bytes));
  // A slice would keep the whole of a huge text alive.
  return read === text.length ? text : structuredClone(text.slice(0, read));
}
