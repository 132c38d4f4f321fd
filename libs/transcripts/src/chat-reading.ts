import { isDeepStrictEqual } from 'node:util';
import { BadRecord } from './bad-record';
import { isObject } from './fields';
import type { FoundConversation } from './find-messages';
import { formatsAmong } from './formats';
import { toTranscript } from './to-transcript';
import type { Transcript } from './types';

/** Whether a reader of OpenAI chat and Anthropic messages alone would refuse the list or get another transcript. */
export function differsFromChatReading(conversation: FoundConversation, transcript: Transcript): boolean {
  const formatOf = formatsAmong(conversation.messages);
  if (!conversation.messages.some((message) => isObject(message) && formatOf(message))) return false;
  try {
    return !isDeepStrictEqual(toTranscript(conversation, () => undefined).transcript, transcript);
  } catch (error) {
    if (error instanceof BadRecord) return true;
    throw error;
  }
}
