import { Compass } from 'lucide-react';
import { Route, Switch, useLocation, useRoute } from 'wouter';
import { Inbox } from '../asks/inbox';
import { ChatPage } from '../chat/chat-page';
import { ConversationsPage } from '../conversations/conversations-page';
import { HeldPage } from '../held/held-page';
import { MemoriesPage } from '../memories/memories-page';
import { MissionsPage } from '../missions/missions-page';
import { OperatorInbox } from '../operator/operator-inbox';
import { Overview } from '../overview/overview';
import { Boundary } from '../ui/boundary';
import { Empty, Problem } from '../ui/states';
import { Page } from './page';
import { useSession } from './session';
import { Sidebar } from './sidebar';

export function Shell() {
  const [path] = useLocation();
  const broken = (
    <Page title="Error">
      <Problem retry={() => location.reload()}>This page could not be drawn.</Problem>
    </Page>
  );
  return (
    <div className="shell">
      <a className="skip button" href="#main">
        Skip to the content
      </a>
      <Sidebar />
      <main id="main" tabIndex={-1}>
        <Boundary subject={path} fallback={broken}>
          <Pages />
        </Boundary>
      </main>
    </div>
  );
}

/** An address added here must also be served: see PAGES in the gateway's http/console.ts. */
function Pages() {
  const { admin } = useSession();
  const [isNew] = useRoute('/');
  const [, conversation] = useRoute('/conversations/:id/:view?');
  // One element for both, so that the message field stays, with its focus, as a first message makes a conversation.
  if (isNew || conversation)
    return <ChatPage id={conversation?.id.toLowerCase()} showsLog={conversation?.view === 'log'} />;
  return (
    <Switch>
      <Route path="/conversations" component={ConversationsPage} />
      <Route path="/approvals" component={Inbox} />
      <Route path="/missions" component={MissionsPage} />
      <Route path="/overview" component={Overview} />
      <Route path="/inbox" component={OperatorInbox} />
      <Route path="/memories" component={MemoriesPage} />
      {admin && <Route path="/held" component={HeldPage} />}
      <Page title="Not found">
        <Empty icon={Compass} title="There is no such page" />
      </Page>
    </Switch>
  );
}
