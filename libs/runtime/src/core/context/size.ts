import { sumBy } from 'es-toolkit/math';
import type { StoredFile } from '@threadlog/events';
import { filesOf } from '../messages';
import type { Message, TurnMessages } from '../messages';

export interface Size {
  /** Each tool result counts as one. */
  messages: number;
  characters: number;
}

export interface ContextLimit extends Size {
  /** The characters that the model was found to take. Unlike the config's limits, it does not give way to a long message. */
  window?: number;
}

export const NO_SIZE: Size = { messages: 0, characters: 0 };
export const WHOLE_CONTEXT: ContextLimit = { messages: Infinity, characters: Infinity };

export function sizeOf(messages: readonly Message[]): Size {
  return messages.reduce((sum, message) => plus(sum, sizeOfMessage(message)), NO_SIZE);
}

const sizes = new WeakMap<TurnMessages, Size>();

/** Every step measures every ended turn, and those never change. */
export function sizeOfEnded(turn: TurnMessages): Size {
  const size = sizes.get(turn) ?? sizeOf(turn);
  sizes.set(turn, size);
  return size;
}

function sizeOfMessage(message: Message): Size {
  const characters = measure(message, (text) => text.length);
  return { messages: message.role === 'tool' ? message.results.length : 1, characters };
}

/** Tokens follow bytes more closely than characters, in scripts that take several bytes for each. */
export function bytesOfMessages(messages: readonly Message[]): number {
  return sumBy(messages, (message) => measure(message, (text) => Buffer.byteLength(text)));
}

const measure = (message: Message, lengthOf: (text: string) => number) =>
  sumBy(filesOf(message), charactersOf) + sumBy(textsOf(message), lengthOf);

/** Providers scale an image down to about 1,500 tokens. For other media this is only a guess. */
const MEDIA_CHARACTERS = 6000;
const MEDIA_BYTES_PER_CHARACTER = 50;

function charactersOf({ charset, media_type, ref }: StoredFile): number {
  if (charset !== undefined) return ref.bytes;
  if (media_type.startsWith('image/')) return MEDIA_CHARACTERS;
  return Math.max(MEDIA_CHARACTERS, Math.ceil(ref.bytes / MEDIA_BYTES_PER_CHARACTER));
}

function textsOf(message: Message): string[] {
  if (message.role === 'user') return [message.text];
  if (message.role === 'tool') return message.results.map(({ text }) => text);
  const { text, reasoning, calls } = message;
  return [text, ...reasoning.map((part) => part.text), ...calls.map((call) => call.arguments_text)];
}

export const plus = (a: Size, b: Size): Size => ({
  messages: a.messages + b.messages,
  characters: a.characters + b.characters,
});

export const minus = (a: Size, b: Size): Size => plus(a, times(b, -1));

export const times = ({ messages, characters }: Size, factor: number): Size => ({
  messages: messages * factor,
  characters: characters * factor,
});

export const fits = (size: Size, limit: Size) =>
  size.messages <= limit.messages && size.characters <= limit.characters;

export const roomKey = ({ messages, characters }: Size) => `${messages} ${characters}`;

/** The tighter of the config's limits and the model's own. */
export function roomOf({ messages, characters, window = Infinity }: ContextLimit): Size {
  return { messages, characters: Math.min(characters, window) };
}
