import { ChartColumn, Hand, LogOut, SquarePen } from 'lucide-react';
import { useState } from 'react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import type { Thread } from '@threadlog/client';
import { Loaded, Spinner } from '../ui/states';
import { Brand } from './brand';
import { useConversations, useOpenGates } from './lists';
import { useSession } from './session';
import { ThemeButton } from './theme';

export const titleOf = (conversation: Thread) => conversation.title || 'Untitled';

export function Sidebar() {
  const { userId, signOut } = useSession();
  const gates = useOpenGates();
  const conversations = useConversations();
  const [filter, setFilter] = useState('');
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
          <Hand /> <span className="grow">Approvals</span>
          {!!gates.data?.length && (
            <span className="badge tone-warn">
              {gates.data.length}
              {gates.hasNextPage && '+'}
            </span>
          )}
        </Place>
        <Place href="/overview">
          <ChartColumn /> Overview
        </Place>
      </ul>
      <h2>Conversations</h2>
      <input
        type="search"
        aria-label="Filter conversations by title"
        placeholder="Filter by title"
        value={filter}
        onChange={(event) => setFilter(event.target.value)}
      />
      <div className="conversations">
        <Loaded query={conversations}>{(all) => <Conversations all={all} filter={filter} />}</Loaded>
      </div>
      <div className="row">
        <span className="grow clip muted">{userId}</span>
        <ThemeButton />
        <button
          type="button"
          className="icon-button"
          aria-label="Sign out"
          title="Sign out"
          onClick={signOut}
        >
          <LogOut />
        </button>
      </div>
    </nav>
  );
}

function Conversations({ all, filter }: { all: Thread[]; filter: string }) {
  const shown = all.filter((thread) => titleOf(thread).toLowerCase().includes(filter.toLowerCase()));
  if (shown.length === 0) return <p className="state muted">{filter ? 'No title matches.' : 'None yet.'}</p>;
  return (
    <ul>
      {shown.map((thread) => (
        <Place key={thread.id} href={`/conversations/${thread.id}`}>
          <span className="grow clip">{titleOf(thread)}</span>
          {thread.state === 'Processing' && (
            <span className="status tone-busy" role="img" aria-label="Running">
              <Spinner />
            </span>
          )}
          {thread.state === 'AwaitingApproval' && (
            <span className="status tone-warn" role="img" aria-label="Needs approval">
              <Hand />
            </span>
          )}
        </Place>
      ))}
    </ul>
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
