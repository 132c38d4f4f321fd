import { useEffect } from 'react';
import { Link, useSearchParams } from 'wouter';
import type { LoggedEvent } from '@threadlog/api/client';
import { Loaded, ShowMore } from '../health/loaded';
import { useListing } from '../shell/lists';
import { useSession } from '../shell/session';
import { Disclosure } from '../ui/disclosure';
import { jsonText, preview } from '../ui/format';
import { JsonView } from '../ui/json-view';
import { gistOf, groupByTurn, toneOf } from './log-entries';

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
          {(entries) => groupByTurn(entries).map(([key, group]) => <TurnLog key={key} entries={group} />)}
        </Loaded>
        <ShowMore query={log} />
      </div>
    </div>
  );
}

function TurnLog({ entries }: { entries: LoggedEvent[] }) {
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
              <EventLine event={event} />
            </li>
          ))}
        </ol>
      </div>
      <div className="card" hidden={rows.length === 0 && !first?.turnid}>
        <h3>Rows in conversation_messages</h3>
        <ol className="rows" aria-label="Rows">
          {rows.length === 0 && (
            <li className="no-rows muted">None. Rows are written when a thread completes.</li>
          )}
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

function EventLine({ event }: Pick<LoggedEvent, 'event'>) {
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
      <JsonView label="Event" text={jsonText(event)} />
    </Disclosure>
  );
}
