import { deriveId, usageIn } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { toolCallsContent } from '../v1';
import type { StoredCall } from '../v1';
import { storableText } from './storable';
import { toRowTime } from './time';
import type { ProjectedCall, RowChange, Projected, View } from './view';

export function erasedSpend({ subject, userid, data }: ThreadlogEvent<'ConversationErased'>): RowChange[] {
  return (data.spend ?? []).map(({ time, provider, model, steps, usage, cost_usd }, index) => {
    const place = {
      id: deriveId(subject, 'spend', index),
      conversation_id: subject,
      user_id: userid,
      created_at: time,
    };
    return { table: 'erased_spend', row: { ...place, provider, model, steps, ...usageIn(usage), cost_usd } };
  });
}

export function executionsRemoved(view: View, named?: string[]): Projected {
  const callIds = named?.map(storableText);
  const removed = callIds && new Set(callIds);
  const forget = (call: ProjectedCall, id: string): ProjectedCall =>
    (removed?.has(storableText(id)) ?? true) ? { ...call, execution: undefined } : call;
  return {
    view: withCalls(view, forget),
    changes: [{ table: 'tool_executions', callIds, upTo: toRowTime(view.head.clock) }],
  };
}

export function stepsRemoved(view: View, turnId: string): Projected {
  const { open } = view;
  const forget = (call: ProjectedCall): ProjectedCall => ({ ...call, memberRun: undefined });
  return {
    view: open?.row.id === turnId ? withCalls({ ...view, open: { ...open, memberRuns: 0 } }, forget) : view,
    changes: [{ table: 'message_steps', turnId, upTo: toRowTime(view.head.clock) }],
  };
}

/** The open turn must forget what is removed, or its end would write the rows again. */
function withCalls(view: View, change: (call: ProjectedCall, id: string) => ProjectedCall): View {
  return view.open ? { ...view, open: { ...view.open, calls: view.open.calls.map(change) } } : view;
}

/** A `tool_calls` row's content without some calls. A turn with no calls has no such row. */
export function withoutCalls(content: string, callIds: ReadonlySet<string>): string | undefined {
  const { calls } = JSON.parse(content) as { calls: StoredCall[] };
  const kept = calls.filter((call) => !callIds.has(call.tool_call_id));
  return kept.length > 0 ? toolCallsContent(kept) : undefined;
}
