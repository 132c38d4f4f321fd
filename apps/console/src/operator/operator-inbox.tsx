import { sortBy, uniqBy } from 'es-toolkit/array';
import { Headset } from 'lucide-react';
import { useEffect } from 'react';
import { Link } from 'wouter';
import type { Shape } from '@threadlog/api';
import { Title } from '../conversations/title';
import { IfCurrent, Loaded, ShowMore } from '../health/loaded';
import { Page } from '../shell/page';
import { countOf, formatTime } from '../ui/format';
import { Empty } from '../ui/states';
import { Owner } from '../ui/whose';
import { HANDED_OVER_PAGE, useHandedOver, useIsOperator } from './use-handed-over';

type Conversation = Shape<'Conversation'>;

const MOST_LOADED_UNASKED = 10 * HANDED_OVER_PAGE;

export function OperatorInbox() {
  const notOne = (
    <Empty icon={Headset} title="This page is for operators">
      They answer the conversations that an agent hands to a person.
    </Empty>
  );
  return (
    <Page title="Inbox">
      <div className="page">
        <div className="measure">
          <Loaded query={useIsOperator()}>{(isOperator) => (isOperator ? <HandedOver /> : notOne)}</Loaded>
        </div>
      </div>
    </Page>
  );
}

const longestUnansweredFirst = (all: Conversation[]) =>
  sortBy(
    uniqBy(all, ({ id }) => id),
    [({ unanswered_since }) => (unanswered_since ? Date.parse(unanswered_since) : Infinity)],
  );

function HandedOver() {
  const list = useHandedOver();
  const { data = [], hasNextPage, isFetching, isError, fetchNextPage } = list;
  // The gateway gives the most recently active first, so those who have waited longest are on its last page.
  const wantsMore = hasNextPage && !isFetching && !isError && data.length < MOST_LOADED_UNASKED;
  useEffect(() => {
    if (wantsMore) void fetchNextPage();
  }, [wantsMore, data.length, fetchNextPage]);
  const none = (
    <IfCurrent>
      <Empty icon={Headset} title="Nobody is waiting for a person">
        A conversation is listed here from when it is handed to a person until it is handed back.
      </Empty>
    </IfCurrent>
  );
  return (
    <>
      <Loaded query={list} none={none}>
        {(all) => (
          <ul className="card rows listing" aria-label="Conversations with a person">
            {longestUnansweredFirst(all).map((conversation) => (
              <Row key={conversation.id} conversation={conversation} />
            ))}
          </ul>
        )}
      </Loaded>
      {hasNextPage && <p className="fine">Some that are not listed yet may have waited longer.</p>}
      <ShowMore query={list} />
    </>
  );
}

function Row({ conversation }: { conversation: Conversation }) {
  const { id, turn_count, updated_at, unanswered_since: since } = conversation;
  return (
    <li className="row">
      <Link className="grow" href={`/conversations/${id}`}>
        <span className="row">
          <strong className="grow clip">
            <Title of={conversation} />
          </strong>
          <span className={`badge tone-${since ? 'warn' : 'quiet'}`}>
            {since ? 'Unanswered' : 'Answered'}
          </span>
        </span>
        <span className="fine">
          <Owner of={conversation} /> · {countOf(turn_count, 'turn')} · {since && 'waiting since '}
          <time dateTime={since ?? updated_at}>{formatTime(since ?? updated_at)}</time>
        </span>
      </Link>
    </li>
  );
}
