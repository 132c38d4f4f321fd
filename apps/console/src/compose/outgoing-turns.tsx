import { Check, CircleHelp } from 'lucide-react';
import { useEffect } from 'react';
import type { TurnState } from '@threadlog/api/client';
import { Said } from '../chat/said';
import { useSession } from '../shell/session';
import { Button } from '../ui/button';
import { useObserved } from '../ui/observable';
import { Spinner } from '../ui/states';
import { focusComposer } from './focus';
import type { Outgoing } from './outbox';

/** A message whose answer was lost is known only by its text. This merely hides it: its tries go on. */
function isShown({ accepted, afterTurnId, text, tries, manner }: Outgoing, turns: TurnState[]): boolean {
  if (accepted)
    return turns.flatMap((turn) => [turn, ...(turn.steers ?? [])]).some(({ id }) => id === accepted.turnId);
  const later = turns.slice(turns.findIndex(({ id }) => id === afterTurnId) + 1);
  return tries > 0 && later.some((turn) => (manner === 'reply' ? turn.response : turn.user_input) === text);
}

/** A conversation's messages that `turns`, which were read at `readAt`, do not have yet. */
export function useOutgoing(place: string, turns: TurnState[], readAt = 0): Outgoing[] {
  const { outbox } = useSession();
  const all = useObserved(outbox.outgoing);
  useEffect(() => {
    // A read includes every message that was accepted before it began, if not on this page then on an older one.
    const isSettled = (entry: Outgoing) =>
      entry.accepted && (entry.accepted.at < readAt || isShown(entry, turns));
    outbox.forget((entry) => entry.place === place && Boolean(isSettled(entry)));
  }, [outbox, all, place, turns, readAt]);
  return all.filter((entry) => entry.place === place && !isShown(entry, turns));
}

export function OutgoingTurn({ entry }: { entry: Outgoing }) {
  return (
    <div className="turn outgoing">
      {entry.manner === 'reply' ? (
        <p className="reply verbatim" dir="auto">
          {entry.text}
        </p>
      ) : (
        <Said text={entry.text} />
      )}
      {entry.files.length > 0 && (
        <p className="fine">{entry.files.map((file) => file.name ?? file.type).join(', ')}</p>
      )}
      <div className="row wrap end" role="status">
        <Delivery entry={entry} />
      </div>
    </div>
  );
}

function Delivery({ entry }: { entry: Outgoing }) {
  const { accepted, isUnconfirmed } = entry;
  const { outbox } = useSession();
  if (accepted) {
    return (
      <span className="status tone-quiet">
        <Check /> Sent
      </span>
    );
  }
  if (!isUnconfirmed) {
    return (
      <span className="status tone-quiet">
        <Spinner /> Sending…
      </span>
    );
  }
  return (
    <>
      <span className="status working tone-warn">
        <CircleHelp /> Not confirmed, though it may have arrived. Trying again; it cannot arrive twice.
      </span>
      <Button
        look="bare"
        onClick={() => {
          outbox.giveUp(entry);
          focusComposer();
        }}
      >
        Stop trying
      </Button>
    </>
  );
}
