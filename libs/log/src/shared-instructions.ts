import type { StateStore } from './state-store';

// Instructions that are the same for all are stored once, by their hash. They hold nothing of any user's.

const keyOf = (sha256: string) => `instructions.${sha256}`;

export async function putSharedInstructions(state: StateStore, sha256: string, text: string): Promise<void> {
  if (!(await state.get(keyOf(sha256)))) await state.put(keyOf(sha256), text);
}

export async function sharedInstructions(state: StateStore, sha256: string): Promise<string | undefined> {
  return /^[0-9a-f]{64}$/.test(sha256) ? (await state.get<string>(keyOf(sha256)))?.value : undefined;
}
