import { useEffect, useState } from 'react';
import { useSession } from '../shell/session';

/** The text of a card's field, which outlasts a reload until it `isSpent`. The card keeps it after that. */
export function useKeptText(place: string, isSpent: boolean) {
  const { unsent } = useSession();
  const [text, setText] = useState(unsent.all.get()[place]?.text);
  useEffect(() => {
    if (isSpent) unsent.discard(place);
  }, [unsent, place, isSpent]);
  const keep = (typed: string | undefined) => {
    setText(typed);
    if (typed === undefined) unsent.discard(place);
    else unsent.change(place, { text: typed });
  };
  return [text, keep] as const;
}
