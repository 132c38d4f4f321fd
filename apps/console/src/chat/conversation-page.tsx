import { SearchX } from 'lucide-react';
import { Link } from 'wouter';
import { useConversation } from '../live/use-conversation';
import { LogView } from '../log/log-view';
import { Page } from '../shell/page';
import { useSession } from '../shell/session';
import { titleOf } from '../shell/sidebar';
import { Empty, Loading } from '../ui/states';
import { Chat } from './chat';
import { Spend } from './spend';

export function ConversationPage({ id, showsLog }: { id: string; showsLog: boolean }) {
  const { userId } = useSession();
  const { state, drafts, offline, gone, trouble, loadOlder } = useConversation(id);
  if (gone) {
    return (
      <Page title="Not found">
        <Empty icon={SearchX} title="There is no such conversation">
          It may have been erased, or belong to another user.
        </Empty>
      </Page>
    );
  }
  if (!state) {
    return (
      <Page title="Conversation" trouble={trouble}>
        <Loading />
      </Page>
    );
  }
  const owner = state.conversation.user_id;
  const actions = (
    <>
      {owner !== userId && <span className="badge tone-quiet">Owned by {owner}</span>}
      <span className="row wide-only">
        <Spend of={state} />
      </span>
      <nav className="tabs" aria-label="View">
        <Link href={`/conversations/${id}`} aria-current={showsLog ? undefined : 'page'}>
          Chat
        </Link>
        <Link href={`/conversations/${id}/log`} aria-current={showsLog ? 'page' : undefined}>
          Log
        </Link>
      </nav>
    </>
  );
  return (
    <Page title={titleOf(state.conversation)} actions={actions} offline={offline} trouble={trouble}>
      {showsLog ? (
        <LogView id={id} version={state.stream_cursor} />
      ) : (
        <Chat state={state} drafts={drafts} loadOlder={loadOlder} />
      )}
    </Page>
  );
}
