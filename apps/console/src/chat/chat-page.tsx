import { SearchX } from 'lucide-react';
import { useEffect } from 'react';
import { Link, useLocation } from 'wouter';
import type { ConversationState, TurnState } from '@threadlog/api/client';
import { AlwaysAllowed } from '../asks/always-allowed';
import { Composer } from '../compose/composer';
import { NEW } from '../compose/unsent';
import { titleOf } from '../conversations/list';
import { Manage } from '../conversations/manage';
import { useHealth } from '../health/health';
import { DoubtContext } from '../live/doubt';
import type { Doubt } from '../live/doubt';
import { useConversation } from '../live/use-conversation';
import { LogView } from '../log/log-view';
import { Page } from '../shell/page';
import { isOwn, useSession } from '../shell/session';
import { Empty } from '../ui/states';
import { Owner } from '../ui/whose';
import { Spend } from './spend';
import { Transcript } from './transcript';

const NO_TURNS: TurnState[] = [];

/** Without an id it is a new conversation, which its first message makes. */
export function ChatPage({ id, showsLog }: { id?: string; showsLog: boolean }) {
  const session = useSession();
  const { unsent, outbox, isEndUser } = session;
  const [, navigate] = useLocation();
  const live = useConversation(id);
  const { state, gone, trouble } = live;
  const { isChecked, isCurrent, obstacle } = useHealth();
  useEffect(() => {
    if (id !== undefined) return undefined;
    return outbox.onStarted((started) => {
      unsent.move(NEW, started);
      navigate(`/conversations/${started}`);
    });
  }, [id, unsent, outbox, navigate]);

  if (gone) {
    return (
      <Page title="Not found">
        <Empty icon={SearchX} title="There is no such conversation">
          It may have been deleted, or belong to another user.
        </Empty>
      </Page>
    );
  }
  const place = id ?? NEW;
  const title = state ? titleOf(state.conversation) : id ? 'Conversation' : 'New conversation';
  const isLog = id !== undefined && showsLog && !isEndUser;
  const actions = id && <Actions id={id} state={state} isLog={isLog} onDeleted={() => navigate('/')} />;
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
      {state && <AlwaysAllowed conversationId={place} all={state.always_allowed ?? []} />}
      {state && !isOwn(session, state.conversation) && (
        <p className="fine">
          This conversation belongs to <Owner of={state.conversation} />. What you send is recorded and shown
          as yours.
        </p>
      )}
      <Composer place={place} turns={state?.turns ?? NO_TURNS} assignedTo={state?.conversation.assigned_to} />
    </div>
  );
  return (
    <Page title={title} actions={actions} dock={dock}>
      <DoubtContext value={doubt}>
        <Transcript key={place} place={place} live={live} turns={state?.turns ?? NO_TURNS} />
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
