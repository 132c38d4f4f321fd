import { Compass } from 'lucide-react';
import { Route, Switch, useLocation } from 'wouter';
import { ConversationPage } from '../chat/conversation-page';
import { NewConversation } from '../chat/new-conversation';
import { Inbox } from '../gates/inbox';
import { Overview } from '../overview/overview';
import { Boundary } from '../ui/boundary';
import { Empty, Problem } from '../ui/states';
import { Page } from './page';
import { Sidebar } from './sidebar';

/** An address added here must also be served: see PAGES in the gateway's http/console.ts. */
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
        <Boundary key={path.replace(/\/log$/, '')} fallback={broken}>
          <Switch>
            <Route path="/" component={NewConversation} />
            <Route path="/conversations/:id/:view?">
              {({ id, view }) => <ConversationPage id={id} showsLog={view === 'log'} />}
            </Route>
            <Route path="/approvals" component={Inbox} />
            <Route path="/overview" component={Overview} />
            <Page title="Not found">
              <Empty icon={Compass} title="There is no such page" />
            </Page>
          </Switch>
        </Boundary>
      </main>
    </div>
  );
}
