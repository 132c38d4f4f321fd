import type { Shape } from '@threadlog/api';

type Conversation = Shape<'Conversation'>;

/** In a search, it opens at the match. */
export const addressOf = ({ id, match }: Conversation) =>
  `/conversations/${id}${match?.turn_id ? `?turn=${match.turn_id}` : ''}`;

/** A narrow list has room for so much before the match, if the match is to be seen. */
const SHORT_LEAD = 20;

function shortened(before: string): string {
  const characters = [...before];
  return characters.length > SHORT_LEAD ? `…${characters.slice(-SHORT_LEAD).join('')}` : before;
}

/** Nothing for a match in the title, or in a first message that is the whole title. */
export function Excerpt({ of: { match, title }, isShort }: { of: Conversation; isShort?: boolean }) {
  if (!match?.turn_id || match.before + match.text + match.after === title) return null;
  return (
    <span className={`excerpt ${isShort ? 'short' : ''}`} dir="auto">
      {isShort ? shortened(match.before) : match.before}
      <mark>{match.text}</mark>
      {match.after}
    </span>
  );
}
