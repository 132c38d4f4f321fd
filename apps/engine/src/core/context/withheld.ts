// What a provider's content filter has refused is not sent again, or it would fail every later message too.
import type { List } from 'immutable';
import type { ThreadlogEvent } from '@threadlog/events';
import { cutOf } from '@threadlog/turn';
import type { Message, Turn } from '../messages';

const FILTER_WORDINGS =
  /content[ _-]?(filter|policy|management|moderation)|content exists risk|invalid_prompt|(prompt|input) was flagged|data_inspection_failed|inappropriate content|considered high risk|sensitive content/i;

const WITHHELD = "[The call ran, but its result is withheld: the provider's content filter refused it]";

export const isFilterRefusal = (error: string) => FILTER_WORDINGS.test(error);

/** A failure that an earlier release stored has only its words to show it. */
export function wasFiltered({ type, data }: ThreadlogEvent): boolean {
  if (type !== 'ThreadCompleted' && type !== 'ThreadFailed') return false;
  if (data.finish_reason !== undefined) return cutOf(data.finish_reason) === 'content-filter';
  return type === 'ThreadFailed' && data.reason === 'model_error' && isFilterRefusal(data.error);
}

/** The cause lies in what was new since the model last answered: messages that have no reply, or the last results. */
export function withoutRefused(before: List<Turn>): List<Turn> {
  let past = before;
  for (let index = past.size - 1; index >= 0; index--) {
    const whole = past.get(index, []);
    const turn = index === past.size - 1 ? withoutCutReply(whole) : whole;
    const last = turn.at(-1);
    if (last?.role === 'assistant') return past.set(index, turn);
    if (last?.role === 'tool') return past.set(index, turn.with(-1, withheld(last)));
    // An empty turn keeps its place, since a summary counts turns.
    past = past.set(index, []);
  }
  return past;
}

function withoutCutReply(turn: Turn): Turn {
  return turn.slice(0, turn.findLastIndex((message) => message.role !== 'assistant') + 1);
}

function withheld({ results }: Extract<Message, { role: 'tool' }>): Message {
  return { role: 'tool', results: results.map((result) => ({ ...result, text: WITHHELD })) };
}
