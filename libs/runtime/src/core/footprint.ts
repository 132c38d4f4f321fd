// Roughly what a conversation takes in memory.
import { sumBy } from 'es-toolkit/math';
import { filesOf } from './messages';
import type { TurnMessages } from './messages';
import type { Conversation } from './state';

const BYTES_PER_MESSAGE = 250;
const BYTES_PER_ENTRY = 200;

export interface Footprint {
  bytes: number;
  /** Of the files that its turns refer to. A request reads them. */
  fileBytes: number;
}

const known = new WeakMap<TurnMessages, Footprint>();

function footprintOfTurn(turn: TurnMessages): Footprint {
  const footprint = known.get(turn) ?? {
    bytes: JSON.stringify(turn).length + turn.length * BYTES_PER_MESSAGE,
    fileBytes: sumBy(turn.flatMap(filesOf), ({ ref }) => ref.bytes),
  };
  known.set(turn, footprint);
  return footprint;
}

/** Without its open thread. */
export function footprintOf(conversation: Conversation): Footprint {
  const { past, released, summaries, queuedBytes, messages, callIds, closedGates, outsideCalls } =
    conversation;
  const turns = [
    ...past.slice(released?.turns).map(({ messages }) => messages),
    ...[...(released?.kept.values() ?? [])].flatMap((kept) => kept.turns.map(({ shown }) => shown)),
  ].map(footprintOfTurn);
  const entries =
    sumBy([past, messages, callIds, closedGates, outsideCalls], ({ size }) => size) +
    conversation.notes.length;
  const beside =
    entries * BYTES_PER_ENTRY + queuedBytes + sumBy([...summaries], ({ summary }) => summary.length);
  return {
    bytes: beside + sumBy(turns, ({ bytes }) => bytes),
    fileBytes: sumBy(turns, ({ fileBytes }) => fileBytes),
  };
}
