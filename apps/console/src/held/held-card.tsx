import { Link } from 'wouter';
import type { Shape } from '@threadlog/api';
import { Button } from '../ui/button';
import { countOf, formatTime, jsonText } from '../ui/format';
import { JsonView } from '../ui/json-view';
import { Owner } from '../ui/whose';

export function HeldCard({ held, onRelease }: { held: Shape<'HeldConversation'>; onRelease: () => void }) {
  const { conversation_id: id, turn_ids, ran, unfinished = [] } = held;
  return (
    <section className="card panel" aria-label={`Conversation ${id.slice(0, 8)}`}>
      <h2>
        <Owner of={held} />
        <span className="figure">
          {countOf(turn_ids.length, 'open turn')} · <span className="mono-figure">{id.slice(0, 8)}</span>
        </span>
      </h2>
      {ran.length === 0 && <p className="muted">The tables know of no call that ran.</p>}
      {ran.map((call) => (
        <div key={`${call.turn_id} ${call.call_id}`} className="stack">
          <p>
            <code>{call.tool_name}</code>: {call.outcome}, {formatTime(call.ended_at)}
          </p>
          {!call.in_log && <p className="notice tone-bad">Not in the log, so it may run again.</p>}
          <JsonView label="Arguments" text={jsonText(call.arguments)} />
        </div>
      ))}
      {unfinished.map(({ call_id, tool_name, steps }) => (
        <p key={call_id}>
          <code>{tool_name}</code> is unfinished. The log has{' '}
          {steps.map(({ name, status }) => `${name} (${status})`).join(', ') || 'none of its steps'}. Later
          steps may have run, and would run again.
        </p>
      ))}
      <div className="row wrap">
        <Button onClick={onRelease}>Release</Button>
        <Link className="button bare last" href={`/conversations/${id}`}>
          Open the conversation
        </Link>
      </div>
    </section>
  );
}
