import { CalendarClock, ChartColumn, Hand, LogOut, MessagesSquare, SquarePen } from 'lucide-react';
import { useState } from 'react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { Activity, SEARCH_LENGTH, titleOf, useConversations } from '../conversations/list';
import { useHealth } from '../health/health';
import { IfCurrent, Loaded, ShowMore } from '../health/loaded';
import { IconButton } from '../ui/button';
import { formatDay } from '../ui/format';
import { useSettled } from '../ui/use-settled';
import { Owner } from '../ui/whose';
import { Brand } from './brand';
import { useOpenGates } from './lists';
import { isOwn, useSession } from './session';
import { ThemeButton } from './theme';

export function Sidebar() {
  const { userId, tenant, admin, signOut } = useSession();
  const [search, setSearch] = useState('');
  return (
    <nav className="sidebar" aria-label="Threadlog">
      <div className="row">
        <Brand />
      </div>
      <ul>
        <Place href="/">
          <SquarePen /> New conversation
        </Place>
        <Place href="/approvals">
          <Hand /> <span className="grow">Approvals</span> <OpenGates />
        </Place>
        <Place href="/conversations">
          <MessagesSquare /> {admin ? 'Everyone’s conversations' : 'All conversations'}
        </Place>
        <Place href="/missions">
          <CalendarClock /> Missions
        </Place>
        <Place href="/overview">
          <ChartColumn /> Overview
        </Place>
      </ul>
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

function OpenGates() {
  const { data, error, hasNextPage } = useOpenGates();
  const { isChecked, isCurrent } = useHealth();
  if (error || (isChecked && !isCurrent)) {
    return (
      <span className="badge tone-quiet" role="img" aria-label="Number not known">
        ?
      </span>
    );
  }
  const count = data?.filter((gate) => gate.may_decide !== false).length;
  return count ? <span className="badge tone-warn">{`${count}${hasNextPage ? '+' : ''}`}</span> : null;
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
          <Place key={conversation.id} href={`/conversations/${conversation.id}`}>
            <span className="grow clip title">{titleOf(conversation)}</span>
            <Activity of={conversation} />
            <time className="figure" dateTime={conversation.updated_at}>
              {formatDay(conversation.updated_at)}
            </time>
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

function Place({ href, children }: { href: string; children: ReactNode }) {
  const [path] = useLocation();
  const isHere = path === href || path === `${href}/log`;
  return (
    <li>
      <Link className="place" href={href} aria-current={isHere ? 'page' : undefined}>
        {children}
      </Link>
    </li>
  );
}
