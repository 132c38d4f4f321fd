import { messagesOf } from './messages';
import type { Message } from './messages';
import type { Conversation, Run, Thread } from './state';

export interface ContextLimit {
  messages: number;
  characters: number;
}

export const WHOLE_CONTEXT: ContextLimit = { messages: Infinity, characters: Infinity };

/**
 * The run so far, after as many of the latest turns as fit; a member sees only its own run.
 * Turns stay or go whole, so a call is never parted from its result.
 */
export function contextOf(
  { past }: Conversation,
  thread: Thread,
  run: Run,
  limit = WHOLE_CONTEXT,
): Message[] {
  const current = messagesOf(thread, run);
  if (run.parentCallId) return current;
  const turns: (readonly Message[])[] = [current];
  let room = without(limit, current);
  for (let index = past.size - 1; index >= 0; index--) {
    const turn = past.get(index, []);
    room = without(room, turn);
    if (room.messages < 0 || room.characters < 0) break;
    turns.push(turn);
  }
  return turns.reverse().flat();
}

function without({ messages, characters }: ContextLimit, turn: readonly Message[]): ContextLimit {
  for (const message of turn) {
    messages -= message.role === 'tool' ? message.results.length : 1;
    for (const text of textsOf(message)) characters -= text.length;
  }
  return { messages, characters };
}

function textsOf(message: Message): string[] {
  if (message.role === 'user') return [message.text];
  if (message.role === 'tool') return message.results.map(({ text }) => text);
  const { text, reasoning, calls } = message;
  return [text, ...reasoning.map((part) => part.text), ...calls.map((call) => call.arguments_text)];
}
