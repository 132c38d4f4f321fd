import { LogOut } from 'lucide-react';
import { useState } from 'react';
import { Activity, SEARCH_LENGTH, useConversations } from '../conversations/list';
import { addressOf, Excerpt } from '../conversations/match';
import { Title } from '../conversations/title';
import { IfCurrent, Loaded, ShowMore } from '../health/loaded';
import { IconButton } from '../ui/button';
import { formatDay } from '../ui/format';
import { useSettled } from '../ui/use-settled';
import { Owner } from '../ui/whose';
import { Brand } from './brand';
import { Place } from './place';
import { Places } from './places';
import { isOwn, useSession } from './session';
import { ThemeButton } from './theme';

export function Sidebar() {
  const { userId, tenant, signOut } = useSession();
  const [search, setSearch] = useState('');
  return (
    <nav className="sidebar" aria-label="Threadlog">
      <div className="row">
        <Brand />
      </div>
      <Places />
      <h2>Your conversations</h2>
      <input
        type="search"
        aria-label="Search your conversations"
        placeholder="Search"
        maxLength={SEARCH_LENGTH}
        value={search}
        onChange={(event) => setSearch(event.target.value)}
      />
      <OwnConversations search={useSettled(search.trim())} />
      <div className="row">
        <span className="grow clip muted">
          <Owner of={{ user_id: userId, tenant }} />
        </span>
        <ThemeButton />
        <IconButton icon={LogOut} label="Sign out" onClick={signOut} />
      </div>
    </nav>
  );
}

function OwnConversations({ search }: { search: string }) {
  const session = useSession();
  const found = useConversations({ q: search || undefined, user: session.userId });
  const list = (all: NonNullable<typeof found.data>) => {
    // An admin's search by user id also finds their namesakes in tenants.
    const own = all.filter((conversation) => isOwn(session, conversation));
    if (own.length === 0) {
      return (
        <IfCurrent>
          <p className="state muted">{search ? 'Nothing matches.' : 'None yet.'}</p>
        </IfCurrent>
      );
    }
    return (
      <ul>
        {own.map((conversation) => (
          <Place key={conversation.id} href={addressOf(conversation)}>
            <span className="grow clip title">
              <Title of={conversation} />
            </span>
            <Activity of={conversation} />
            <time className="figure" dateTime={conversation.updated_at}>
              {formatDay(conversation.updated_at)}
            </time>
            <Excerpt of={conversation} isShort />
          </Place>
        ))}
      </ul>
    );
  };
  return (
    <div className="conversations stack">
      <Loaded query={found}>{list}</Loaded>
      <ShowMore query={found} />
    </div>
  );
}
