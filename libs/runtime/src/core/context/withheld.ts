// What a provider has refused, by its content filter or as a file, is not sent again, or it would fail every later message too.
import type { List } from 'immutable';
import type { ThreadlogEvent } from '@threadlog/events';
import { cutOf } from '@threadlog/turn';
import { isMedia, withFilesLeftOut } from '../messages';
import type { Message, TurnMessages } from '../messages';
import type { PastTurn } from '../state';

const FILTER_WORDINGS =
  /content[ _-]?(filter|policy|management|moderation)|content exists risk|invalid_prompt|(prompt|input) was flagged|data_inspection_failed|inappropriate content|considered high risk|sensitive content/i;

const WITHHELD = "[The call ran, but its result is withheld: the provider's content filter refused it]";

export const isFilterRefusal = (error: string) => FILTER_WORDINGS.test(error);

/** The `reason` of a thread whose model did not take the files of its message. */
export const UNSUPPORTED_FILE = 'unsupported_file';

/** `ending` is the event that ended the last of these turns. */
export function withoutRefusedParts(past: List<PastTurn>, ending: ThreadlogEvent): List<PastTurn> {
  if (wasFiltered(ending)) return withoutFiltered(past);
  const last = past.last();
  if (!last || ending.type !== 'ThreadFailed' || ending.data.reason !== UNSUPPORTED_FILE) return past;
  return past.set(-1, {
    ...last,
    messages: withFilesLeftOut(last.messages, 'the model did not take it', isMedia),
  });
}

/** A failure that an earlier release stored has only its words to show it. */
export function wasFiltered({ type, data }: ThreadlogEvent): boolean {
  if (type !== 'ThreadCompleted' && type !== 'ThreadFailed') return false;
  if (data.finish_reason !== undefined) return cutOf(data.finish_reason) === 'content-filter';
  return type === 'ThreadFailed' && data.reason === 'model_error' && isFilterRefusal(data.error);
}

/** The cause lies in what was new since the model last answered: messages that have no reply, or the last results. */
function withoutFiltered(before: List<PastTurn>): List<PastTurn> {
  let past = before;
  for (let index = past.size - 1; index >= 0; index--) {
    const whole = past.get(index);
    if (!whole || whole.isSuperseded) continue;
    const showing = (messages: TurnMessages) => past.set(index, { ...whole, messages });
    const turn = index === past.size - 1 ? withoutCutReply(whole.messages) : whole.messages;
    const last = turn.at(-1);
    if (last?.role === 'assistant') return showing(turn);
    if (last?.role === 'tool') return showing(turn.with(-1, withheld(last)));
    // An empty turn keeps its place, since a summary counts turns.
    past = showing([]);
  }
  return past;
}

function withoutCutReply(turn: TurnMessages): TurnMessages {
  return turn.slice(0, turn.findLastIndex((message) => message.role !== 'assistant') + 1);
}

function withheld({ results }: Extract<Message, { role: 'tool' }>): Message {
  return {
    role: 'tool',
    results: results.map((result) => ({ ...result, text: WITHHELD, files: undefined })),
  };
}
