import { useQuery } from '@tanstack/react-query';
import { Fragment } from 'react';
import { Link } from 'wouter';
import type { SystemStatus } from '@threadlog/api/client';
import { Loaded } from '../health/loaded';
import { POLL_MS } from '../shell/lists';
import { useSession } from '../shell/session';
import { countOf, formatNumber } from '../ui/format';
import { Problem } from '../ui/states';
import { Panel } from './charts';

export function SystemPanel() {
  const { client } = useSession();
  const status = useQuery({ queryKey: ['status'], queryFn: () => client.status(), refetchInterval: POLL_MS });
  // An old reading would say that all is well.
  const isStale = status.isPaused || status.isError;
  return (
    <Panel title="System">
      <Loaded query={{ ...status, data: isStale ? undefined : status.data }}>
        {(data) => <Facts {...data} />}
      </Loaded>
    </Panel>
  );
}

function Facts({ log, engines = 0, slots = [], projector, open_gates, held, quarantined }: SystemStatus) {
  return (
    <>
      {log.full && <Problem>{log.full}</Problem>}
      {projector.halted && <Problem>{projector.halted}</Problem>}
      <dl className="facts">
        <dt>Engines</dt>
        <dd>{engines > 0 ? `${formatNumber(engines)} running` : 'None running'}</dd>
        {slots.map(({ engine_id, concurrency, running, waiting, longest_wait_ms }) => (
          <Fragment key={engine_id}>
            <dt>Threads of {engine_id.slice(0, 8)}</dt>
            <dd>
              {formatNumber(running)} of {formatNumber(concurrency)} running, {formatNumber(waiting)} waiting
              {waiting > 0 && ` for up to ${formatNumber(Math.ceil(longest_wait_ms / 1000))} s`}
            </dd>
          </Fragment>
        ))}
        <dt>Projector lag</dt>
        <dd>{countOf(projector.lag, 'event')}</dd>
        <dt>Projectors</dt>
        <dd>
          {projector.active} active, {projector.standby} standing by
        </dd>
        <dt>Log</dt>
        <dd>
          {countOf(log.events, 'event')} in {countOf(log.conversations, 'conversation')}
        </dd>
        <dt>Open gates</dt>
        <dd>{formatNumber(open_gates)}</dd>
        {held !== undefined && (
          <>
            <dt>Held</dt>
            <dd>{countOf(held, 'conversation')}</dd>
          </>
        )}
        <dt>Quarantined</dt>
        <dd>{countOf(quarantined.length, 'conversation')}</dd>
      </dl>
      {quarantined.map(({ conversation_id, reason }) => (
        <p key={conversation_id} className="notice tone-bad">
          <span>
            <Link className="mono toned" href={`/conversations/${conversation_id}`}>
              {conversation_id}
            </Link>{' '}
            {reason}
          </span>
        </p>
      ))}
    </>
  );
}
