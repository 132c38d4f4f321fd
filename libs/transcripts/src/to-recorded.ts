import { BadRecord, ForeignRecord } from './bad-record';
import { differsFromChatReading } from './chat-reading';
import { isObject, type JsonObject } from './fields';
import type { FoundConversation } from './find-messages';
import { formatsAmong, type Format, type FormatOf } from './formats';
import { isKnownItem } from './formats/responses-item';
import { isMessage, speakerOf } from './is-message';
import { toTranscript } from './to-transcript';
import type { Recorded, Transcript, TranscriptStep } from './types';

/** A marker for a picture or a sound stands for something that was said. One for a part of an unknown type may not. */
const UNKNOWN_PART_MARKER = /\[(?!(?:input_)?(?:image|audio|video|file|document))[\w-]{1,64} omitted\]/g;

/** `constructor` is LangChain's, which names its speaker further in. */
const NOT_USERS = ['system', 'developer', 'assistant', 'tool', 'constructor'];
const SPEAKERS: unknown[] = ['user', 'assistant', 'tool'];

/** Refuses a conversation of which one side cannot be read: what is left would pass for the whole. */
export function toRecorded(conversation: FoundConversation): Recorded {
  const { messages: source, requestMessages: requestSource } = conversation;
  const readInPart = new Set<JsonObject>();
  const formatOf = formatsAmong(source);
  const formatsUsed = new Set<Format>();
  const notingFormat: FormatOf = (message) => {
    const format = formatOf(message);
    if (format) formatsUsed.add(format);
    return format;
  };
  let read: ReturnType<typeof toTranscript>;
  try {
    read = toTranscript(conversation, notingFormat, (message) => readInPart.add(message));
  } catch (error) {
    throw error instanceof BadRecord && !source.some(hasKnownSpeaker)
      ? new ForeignRecord(error.message)
      : error;
  }
  const side = lostSide(read.transcript, [...readInPart], conversation.mayLackReply === true);
  if (side) throw new ForeignRecord(`None of the ${side} can be read. ${read.warnings?.[0] ?? ''}`.trim());
  const converted = formatsUsed.size > 0 && differsFromChatReading(conversation, read.transcript);
  return { source, ...read, ...(requestSource && { requestSource }), ...(converted && { converted }) };
}

function hasKnownSpeaker(message: unknown): boolean {
  if (!isObject(message) || !isMessage(message)) return false;
  return !('role' in message) || SPEAKERS.includes(speakerOf(message));
}

export const hasReply = ({ turns }: Transcript) => turns.some((turn) => turn.steps.some(isReply));

const saysSomething = (text: string) => /\S/.test(text.replace(UNKNOWN_PART_MARKER, ''));

function isReply({ calls, reasoning, cutBy, text }: TranscriptStep): boolean {
  return calls.length + reasoning.length > 0 || cutBy !== undefined || saysSomething(text);
}

function lostSide(
  transcript: Transcript,
  readInPart: JsonObject[],
  mayLackReply: boolean,
): string | undefined {
  const speakers = readInPart.filter((message) => !isKnownItem(message)).map(speakerOf);
  const hasLossBeyond = (others: unknown[]) => speakers.some((speaker) => !others.includes(speaker));
  if ((mayLackReply || hasLossBeyond(['system', 'developer', 'user'])) && !hasReply(transcript))
    return 'replies';
  if (!hasLossBeyond(NOT_USERS) || transcript.turns.some(({ user }) => saysSomething(user))) return undefined;
  // Some forms send results as the user's messages, so the loss may be a picture in a result.
  const hasResults = transcript.turns.some(({ steps }) =>
    steps.some(({ calls }) => calls.some((call) => call.result)),
  );
  return hasResults && !hasLossBeyond([...NOT_USERS, 'user']) ? undefined : "user's messages";
}
