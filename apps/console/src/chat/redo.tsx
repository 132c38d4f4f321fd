import { Pencil, RefreshCw } from 'lucide-react';
import { useState } from 'react';
import { flushSync } from 'react-dom';
import type { TurnState } from '@threadlog/api/client';
import { fromStored } from '../compose/attachments';
import { REDO_WARNING } from '../compose/composer';
import { focusComposer, focusField } from '../compose/focus';
import type { TypedMessage } from '../compose/unsent';
import { HUMAN, isPersonsTurn } from '../live/turns';
import type { TurnProps } from '../live/turns';
import { useAgents } from '../shell/lists';
import { useSession } from '../shell/session';
import { IconButton } from '../ui/button';
import { FormDialog } from '../ui/dialog';
import { useDeliberate } from '../ui/use-deliberate';

const editOf = ({ id, user_input, files = [], agent }: TurnState): TypedMessage => ({
  text: user_input,
  files: files.map(fromStored),
  agent: agent === HUMAN ? undefined : (agent ?? undefined),
  replaces: id,
});

/** Edit, and for the last turn Regenerate. */
export function Redo({ conversationId, turn, isLast }: TurnProps) {
  const { unsent } = useSession();
  return (
    <>
      <IconButton
        icon={Pencil}
        label="Edit the message"
        onClick={() => {
          unsent.beginEdit(conversationId, editOf(turn));
          focusField();
        }}
      />
      {isLast && !isPersonsTurn(turn) && <Regenerate conversationId={conversationId} turn={turn} />}
    </>
  );
}

function Regenerate({ conversationId, turn }: Omit<TurnProps, 'isLast'>) {
  const { outbox } = useSession();
  const deliberate = useDeliberate(turn.id);
  const [isAsking, setIsAsking] = useState(false);
  // The turn's agent may be one that no config has, such as an import's.
  const agent = useAgents()?.names.find((name) => name === turn.agent);
  const regenerate = () => {
    // As it closes, the dialog gives focus back to a button that is about to go.
    flushSync(() => setIsAsking(false));
    focusComposer();
    const isUnderWay = outbox.outgoing.get().some(({ replaces }) => replaces === turn.id);
    if (!isUnderWay) outbox.send(conversationId, { ...editOf(turn), agent }, turn.id);
  };
  const hasEffects = turn.executions.some((call) => call.started_at !== null || call.status === 'succeeded');
  return (
    <>
      <IconButton
        icon={RefreshCw}
        label="Regenerate"
        onClick={deliberate(hasEffects ? () => setIsAsking(true) : regenerate)}
      />
      {isAsking && (
        <FormDialog
          title="Run this turn again?"
          confirm="Run again"
          onConfirm={regenerate}
          onClose={() => setIsAsking(false)}
        >
          <p>{REDO_WARNING}</p>
        </FormDialog>
      )}
    </>
  );
}
