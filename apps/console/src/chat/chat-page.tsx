import { useEffect, useState } from 'react';
import { Link, useLocation } from 'wouter';
import type { ConversationState, TurnState } from '@threadlog/api/client';
import { AlwaysAllowed } from '../asks/always-allowed';
import { Composer } from '../compose/composer';
import { GuestContext } from '../compose/guest';
import { Handover, NotReadable } from '../compose/handover';
import { Held } from '../compose/held';
import { NEW } from '../compose/unsent';
import { Manage } from '../conversations/manage';
import { useTitle } from '../conversations/title';
import { useHealth } from '../health/health';
import { DoubtContext } from '../live/doubt';
import type { Doubt } from '../live/doubt';
import { useConversation } from '../live/use-conversation';
import { LogView } from '../log/log-view';
import { Page } from '../shell/page';
import { isOwn, useSession } from '../shell/session';
import { Spend } from './spend';
import { Transcript } from './transcript';

const NO_TURNS: TurnState[] = [];

interface Props {
  /** Without one it is a new conversation, which its first message makes. */
  id?: string;
  showsLog: boolean;
}

export function ChatPage(props: Props) {
  // A conversation that was not found is read no more, so one that an operator then takes over is opened anew.
  const [openings, setOpenings] = useState(0);
  return <Chat key={openings} {...props} reopen={() => setOpenings(openings + 1)} />;
}

function Chat({ id, showsLog, reopen }: Props & { reopen: () => void }) {
  const session = useSession();
  const { unsent, outbox, isEndUser } = session;
  const [, navigate] = useLocation();
  const live = useConversation(id);
  const { state, gone, trouble } = live;
  const title = useTitle(state?.conversation) ?? (id ? 'Conversation' : 'New conversation');
  const { isChecked, isCurrent, obstacle } = useHealth();
  useEffect(() => {
    if (id !== undefined) return undefined;
    return outbox.onStarted((started) => {
      unsent.move(NEW, started);
      navigate(`/conversations/${started}`);
    });
  }, [id, unsent, outbox, navigate]);

  if (gone && id !== undefined) {
    return (
      <Page title="Not found">
        <NotReadable id={id} onTakenOver={reopen} />
      </Page>
    );
  }
  const place = id ?? NEW;
  const isLog = id !== undefined && showsLog && !isEndUser;
  const isOthers = state !== undefined && !isOwn(session, state.conversation);
  const isGuest = isOthers && !session.admin;
  const actions = id && !isGuest && (
    <Actions id={id} state={state} isLog={isLog} onDeleted={() => navigate('/')} />
  );
  if (isLog) {
    return (
      <Page title={title} actions={actions}>
        <LogView id={id} version={state?.stream_cursor} />
      </Page>
    );
  }

  let doubt: Doubt;
  if (trouble || (isChecked && !isCurrent)) doubt = 'stale';
  else if (obstacle) doubt = 'no-engine';
  const dock = (
    <div className="measure composer-dock">
      {state?.held && <Held key={place} conversationId={place} />}
      {state && !isGuest && <AlwaysAllowed conversationId={place} all={state.always_allowed ?? []} />}
      {state && <Handover state={state} onHandedBack={() => isGuest && navigate('/inbox')} />}
      <Composer
        place={place}
        turns={state?.turns ?? NO_TURNS}
        assignedTo={state?.conversation.assigned_to}
        isOthers={isOthers}
        isHeld={state?.held}
      />
    </div>
  );
  return (
    <Page title={title} actions={actions} dock={dock}>
      <DoubtContext value={doubt}>
        <GuestContext value={isGuest}>
          <Transcript key={place} place={place} live={live} turns={state?.turns ?? NO_TURNS} />
        </GuestContext>
      </DoubtContext>
    </Page>
  );
}

interface ActionsProps {
  id: string;
  state?: ConversationState;
  isLog: boolean;
  onDeleted: () => void;
}

function Actions({ id, state, isLog, onDeleted }: ActionsProps) {
  const { isEndUser } = useSession();
  return (
    <>
      {state && (
        <>
          <span className="row wide-only">
            <Spend of={state} lacksCalls={state.has_cut_steps} />
          </span>
          <span className="row tight">
            <Manage key={id} conversation={state.conversation} onDeleted={onDeleted} />
          </span>
        </>
      )}
      {!isEndUser && (
        <nav className="tabs" aria-label="View">
          <Link href={`/conversations/${id}`} aria-current={isLog ? undefined : 'page'}>
            Chat
          </Link>
          <Link href={`/conversations/${id}/log`} aria-current={isLog ? 'page' : undefined}>
            Log
          </Link>
        </nav>
      )}
    </>
  );
}
