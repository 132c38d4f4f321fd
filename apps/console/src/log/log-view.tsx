import { useEffect } from 'react';
import { Link, useSearchParams } from 'wouter';
import type { LoggedEvent } from '@threadlog/api/client';
import { Loaded, ShowMore } from '../health/loaded';
import { useListing } from '../shell/lists';
import { useSession } from '../shell/session';
import { Disclosure } from '../ui/disclosure';
import { preview } from '../ui/format';
import { JsonView } from '../ui/json-view';
import { eventText } from './event-text';
import { gistOf, groupByTurn, toneOf, whyNoRows } from './log-entries';

const clock = new Intl.DateTimeFormat(undefined, {
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  fractionalSecondDigits: 3,
  hourCycle: 'h23',
});

export function LogView({ id, version }: { id: string; version?: number }) {
  const { client } = useSession();
  const turnId = useSearchParams()[0].get('turn') ?? undefined;
  const log = useListing(['log', id, turnId], (cursor) => client.log(id, { turnId, cursor }));
  const { refetch, hasNextPage, isSuccess } = log;
  useEffect(() => {
    if (isSuccess && !hasNextPage) void refetch();
  }, [version, isSuccess, hasNextPage, refetch]);
  return (
    <div className="page">
      <div className="measure wide">
        {turnId && (
          <p className="muted">
            These are the events of one turn.{' '}
            <Link href={`/conversations/${id}/log`}>Show the whole log</Link>
          </p>
        )}
        <Loaded query={log}>
          {(entries) =>
            groupByTurn(entries).map(([key, group]) => (
              <TurnLog key={key} entries={group} hasMore={hasNextPage} />
            ))
          }
        </Loaded>
        <ShowMore query={log} />
      </div>
    </div>
  );
}

function TurnLog({ entries, hasMore }: { entries: LoggedEvent[]; hasMore: boolean }) {
  const first = entries[0]?.event;
  const rows = entries.flatMap(({ event, rows }) => rows.map((row) => ({ row, version: event.version })));
  return (
    <section className="log-turn">
      <h2 className="clip">{first?.type === 'MessageReceived' ? preview(gistOf(first)) : 'Conversation'}</h2>
      <div className="card">
        <h3>Events in the log</h3>
        <ol className="rows" aria-label="Events">
          {entries.map(({ event }) => (
            <li key={event.version}>
              <EventLine event={event} itsTurn={entries} />
            </li>
          ))}
        </ol>
      </div>
      <div className="card" hidden={rows.length === 0 && !first?.turnid}>
        <h3>Rows in conversation_messages</h3>
        <ol className="rows" aria-label="Rows">
          {rows.length === 0 && <li className="no-rows muted">{whyNoRows(entries, hasMore)}</li>}
          {rows.map(({ row, version }) => (
            <li key={row.id} className="log-row">
              <JsonView label={`${row.role} · from event ${version}`} text={row.content} />
            </li>
          ))}
        </ol>
      </div>
    </section>
  );
}

interface EventProps extends Pick<LoggedEvent, 'event'> {
  itsTurn: LoggedEvent[];
}

function EventLine({ event, itsTurn }: EventProps) {
  const summary = (
    <>
      <span className="figure version">{event.version}</span>
      <span className={`badge tone-${toneOf(event)}`}>{event.type}</span>
      <span className="grow clip muted">{preview(gistOf(event))}</span>
      <time className="figure wide-only" dateTime={event.time}>
        {clock.format(new Date(event.time))}
      </time>
    </>
  );
  return (
    <Disclosure summary={summary}>
      <EventJson event={event} itsTurn={itsTurn} />
    </Disclosure>
  );
}

/** A component, so that only an open event has its text worked out. */
const EventJson = ({ event, itsTurn }: EventProps) => (
  <JsonView label="Event" text={eventText(event, itsTurn)} />
);
