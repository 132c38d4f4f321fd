// Each chunk of a reply ends with the time at which the model wrote it, by a clock that all processes share.

export const now = () => Number(process.hrtime.bigint() / 1000n) / 1000;

/** The time is cut to its last digits, so that a chunk stays about as short as a real one. */
const WRAP_MS = 100_000;

export const stamped = (text) => `${text}~${Math.round(now()) % WRAP_MS}. `;

/** The ms since each of the chunks in a text was written. */
export function delaysIn(text) {
  const arrival = now() + 0.5;
  return Array.from(text.matchAll(/~(\d+)\./g), ([, stamp]) => ((arrival - Number(stamp)) % WRAP_MS) - 0.5);
}
