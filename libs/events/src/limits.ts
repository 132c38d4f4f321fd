const KIB = 1024;
const MIB = 1024 * KIB;

export const LIMITS = {
  messageBytes: MIB,
  argumentsBytes: MIB,
  toolOutputBytes: 64 * MIB,
  /** A longer output goes to the object store; its event and the model get this much of it. */
  inlineOutputBytes: 64 * KIB,
  errorBytes: 16 * KIB,
  modelReplyBytes: 16 * MIB,
  jsonDepth: 128,
};

export function isTooDeep(value: unknown, levelsLeft = LIMITS.jsonDepth): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levelsLeft === 0 || Object.values(value).some((inner) => isTooDeep(inner, levelsLeft - 1));
}

const encoder = new TextEncoder();

/** The whole characters of `text` that fit in so many UTF-8 bytes. */
export function firstBytes(text: string, bytes: number): string {
  if (text.length * 3 <= bytes) return text;
  const { read } = encoder.encodeInto(text, new Uint8Array(bytes));
  // A slice would keep the whole of a huge text alive.
  return read === text.length ? text : structuredClone(text.slice(0, read));
}
