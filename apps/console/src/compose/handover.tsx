import { useQuery, useQueryClient } from '@tanstack/react-query';
import { compact, uniq } from 'es-toolkit/array';
import { SearchX, UserRound } from 'lucide-react';
import { useState } from 'react';
import { flushSync } from 'react-dom';
import type { ConversationState, TurnState } from '@threadlog/api/client';
import { useAction } from '../health/use-action';
import { HUMAN } from '../live/turns';
import { refreshLists, useAgents } from '../shell/lists';
import { isOwn, useSession } from '../shell/session';
import { Button } from '../ui/button';
import { Field, fieldText, FormDialog } from '../ui/dialog';
import { Empty } from '../ui/states';
import { Owner } from '../ui/whose';
import { focusComposer } from './focus';

/** Whose conversation it is, and the way to take it from its agent or give it back. */
export function Handover({ state, onHandedBack }: { state: ConversationState; onHandedBack: () => void }) {
  const session = useSession();
  const { conversation, turns } = state;
  const isWithPerson = conversation.assigned_to === HUMAN;
  const isOwner = isOwn(session, conversation);
  if (isOwner && !(session.admin && isWithPerson)) return null;
  return (
    <div className="row handover">
      <p className="fine grow">
        {!isOwner && (
          <>
            This conversation belongs to <Owner of={conversation} />.{' '}
          </>
        )}
        {isWithPerson
          ? 'No agent answers until it is handed back.'
          : 'What you send is recorded and shown as yours.'}
      </p>
      {isWithPerson ? (
        <HandBack id={conversation.id} turns={turns} onDone={onHandedBack} />
      ) : (
        <TakeOver id={conversation.id} />
      )}
    </div>
  );
}

/** An operator cannot read a conversation while an agent has it, but may take it over. */
export function NotReadable({ id, onTakenOver }: { id: string; onTakenOver: () => void }) {
  const { client, isEndUser } = useSession();
  const { data } = useQuery({
    queryKey: ['may take over'],
    queryFn: () => client.operator(),
    enabled: isEndUser,
  });
  if (!data?.operator) {
    return (
      <Empty icon={SearchX} title="There is no such conversation">
        It may have been deleted, or belong to another user.
      </Empty>
    );
  }
  return (
    <div className="take-over">
      <Empty icon={UserRound} title="This conversation is not waiting for a person">
        An agent may have it, or it may have been deleted.
      </Empty>
      <TakeOver id={id} onDone={onTakenOver} />
    </div>
  );
}

function useAssign(id: string, undone: string, onDone?: () => void) {
  const { client } = useSession();
  const queries = useQueryClient();
  const [isAsking, setIsAsking] = useState(false);
  const action = useAction(
    async (to: string) => {
      await client.assign(id, to);
      void refreshLists(queries);
      flushSync(() => setIsAsking(false));
      focusComposer();
      onDone?.();
    },
    { undone, needsEngine: true },
  );
  const ask = () => {
    action.reset();
    setIsAsking(true);
  };
  return { action, isAsking, ask, onClose: () => setIsAsking(false) };
}

function TakeOver({ id, onDone }: { id: string; onDone?: () => void }) {
  const { action, isAsking, ask, onClose } = useAssign(id, 'Not taken over.', onDone);
  return (
    <>
      <Button onClick={ask}>Take over</Button>
      {isAsking && (
        <FormDialog
          title="Take the conversation over?"
          confirm="Take it over"
          action={action}
          onConfirm={() => action.run(HUMAN)}
          onClose={onClose}
        >
          <p>A turn that is under way is stopped, and no agent answers until it is handed back.</p>
        </FormDialog>
      )}
    </>
  );
}

function HandBack({ id, turns, onDone }: { id: string; turns: TurnState[]; onDone: () => void }) {
  const { action, isAsking, ask, onClose } = useAssign(id, 'Not handed back.', onDone);
  return (
    <>
      <Button onClick={ask}>Hand back</Button>
      {isAsking && (
        <FormDialog
          title="Hand the conversation back?"
          confirm="Hand it back"
          action={action}
          onConfirm={(fields) => action.run(fieldText(fields, 'agent'))}
          onClose={onClose}
        >
          <AgentChoice turns={turns} />
        </FormDialog>
      )}
    </>
  );
}

/** An operator is told only of the agents that they may use themselves, and a customer may have others. */
function AgentChoice({ turns }: { turns: TurnState[] }) {
  const { isEndUser } = useSession();
  const agents = useAgents();
  const known = agents?.names ?? [];
  const latestFirst = turns.map(({ agent }) => agent).reverse();
  const names = uniq(compact([...latestFirst, agents?.default, ...known])).filter(
    (name) => name !== HUMAN && (isEndUser || known.includes(name)),
  );
  const [chosen = names.at(0) ?? '', setChosen] = useState<string>();
  return (
    <>
      <Field label="To the agent" hint="It sees all that was said, and answers from the next message on.">
        <select name={chosen && 'agent'} value={chosen} onChange={({ target }) => setChosen(target.value)}>
          {names.map((name) => (
            <option key={name}>{name}</option>
          ))}
          {isEndUser && <option value="">Another agent…</option>}
        </select>
      </Field>
      {chosen === '' && (
        <Field label="Its name">
          <input name="agent" required autoCapitalize="off" />
        </Field>
      )}
    </>
  );
}
