// Strands saves each message of a session by itself, as messages/message_N.json.
import { basename, dirname } from 'node:path';
import { jsonText } from './exact-json';
import { isObject } from './fields';
import { isMessage } from './is-message';
import { MAX_WAITING_BYTES } from './limits';
import type { Place } from './types';

export interface SessionMessage {
  position: number;
  message: unknown;
}

type Session = Place & ({ messages: unknown[] } | { problem: string });

export function sessionMessageIn(record: unknown): SessionMessage | undefined {
  if (!isObject(record) || typeof record.message_id !== 'number' || !isMessage(record.message))
    return undefined;
  if (isMessage(record)) return undefined;
  // What a guardrail replaced is kept beside its replacement, and Strands shows only the replacement.
  return { position: record.message_id, message: record.redact_message ?? record.message };
}

/** Gathers the messages of one session at a time: those of one folder, or of one file, until a position repeats. */
export class StrandsSessions {
  private open?: { place: Place; source: string; messages: Map<number, unknown>; bytes: number };

  add({ position, message }: SessionMessage, place: Place): Session[] {
    const source = /^message_\d+\.json$/.test(basename(place.file)) ? dirname(place.file) : place.file;
    const { open } = this;
    const goesOn = open?.source === source && !open.messages.has(position) && open.bytes <= MAX_WAITING_BYTES;
    const ended = goesOn ? [] : this.finish();
    this.open ??= { place, source, messages: new Map(), bytes: 0 };
    this.open.messages.set(position, message);
    this.open.bytes += jsonText(message).length;
    return ended;
  }

  finish(): Session[] {
    if (!this.open) return [];
    const { place, messages } = this.open;
    this.open = undefined;
    // A shell puts message_10.json before message_2.json.
    const positions = [...messages.keys()].sort((a, b) => a - b);
    const [first = 0] = positions;
    const isWhole = first <= 1 && positions.at(-1) === first + positions.length - 1;
    if (!isWhole)
      return [
        { ...place, problem: 'Some messages of the session are missing. Give all of its files at once.' },
      ];
    return [{ ...place, messages: positions.map((position) => messages.get(position)) }];
  }
}
