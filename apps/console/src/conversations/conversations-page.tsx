import { SearchX } from 'lucide-react';
import { Link } from 'wouter';
import type { Shape } from '@threadlog/api';
import { IfCurrent, Loaded, ShowMore } from '../health/loaded';
import { Page } from '../shell/page';
import { useSession } from '../shell/session';
import { FilterForm, OwnerFields } from '../ui/filter-form';
import { countOf, formatTime } from '../ui/format';
import { Empty } from '../ui/states';
import { useFilters } from '../ui/use-filters';
import { Owner } from '../ui/whose';
import { Activity, SEARCH_LENGTH, useConversations } from './list';
import { Manage } from './manage';
import { addressOf, Excerpt } from './match';
import { Title } from './title';

export function ConversationsPage() {
  const { admin } = useSession();
  const [{ q, user, tenant }] = useFilters<'q' | 'user' | 'tenant'>();
  const found = useConversations(admin ? { q, user, tenant } : { q });
  const none = (
    <IfCurrent>
      <Empty icon={SearchX} title="No conversation matches">
        A search finds words in titles and messages, in any order, with or without accents.
      </Empty>
    </IfCurrent>
  );
  return (
    <Page title={admin ? 'Everyone’s conversations' : 'All conversations'}>
      <div className="page">
        <div className="measure">
          <FilterForm label="Conversations" submit="Search">
            <input
              name="q"
              type="search"
              aria-label="Words"
              placeholder="Words in a title or message"
              maxLength={SEARCH_LENGTH}
            />
            {admin && <OwnerFields />}
          </FilterForm>
          <Loaded query={found} none={none}>
            {(all) => (
              <ul className="card rows listing" aria-label="Conversations">
                {all.map((conversation) => (
                  <Row key={conversation.id} conversation={conversation} showsOwner={admin} />
                ))}
              </ul>
            )}
          </Loaded>
          <ShowMore query={found} />
        </div>
      </div>
    </Page>
  );
}

function Row({ conversation, showsOwner }: { conversation: Shape<'Conversation'>; showsOwner: boolean }) {
  const { turn_count, updated_at, hidden } = conversation;
  return (
    <li className="row">
      <Link className="grow" href={addressOf(conversation)}>
        <span className="row">
          <strong className="clip">
            <Title of={conversation} />
          </strong>
          <Activity of={conversation} />
        </span>
        <Excerpt of={conversation} />
        <span className="fine">
          {showsOwner && (
            <>
              <Owner of={conversation} /> ·{' '}
            </>
          )}
          {countOf(turn_count, 'turn')} · <time dateTime={updated_at}>{formatTime(updated_at)}</time>
          {hidden && ' · deleted by its owner'}
        </span>
      </Link>
      <Manage conversation={conversation} />
    </li>
  );
}
