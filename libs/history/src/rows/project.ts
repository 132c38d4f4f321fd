import { endsThread, HUMAN, isCopy, isKnownEvent, userMessageId } from '@threadlog/events';
import type { Envelope, ThreadlogEvent } from '@threadlog/events';
import type { Cursor } from '@threadlog/log';
import type { ConversationRow, HeadRow, TurnRow } from '../entities';
import { endTurn } from './end-turn';
import { estimatedSpend } from './estimated-spend';
import { advanceTurn } from './open-turn';
import { ratingRows } from './ratings';
import { erasedSpend, executionsRemoved, stepsRemoved } from './removal';
import { searchedIn } from './searched';
import { messageJoined } from './steers';
import { toMicros, toRowTime } from './time';
import { v1ConversationStarted, v1RowImported } from './v1-import';
import { storedVerdict } from './verdicts';
import { newView, openTurn, withUserMessage } from './view';
import type { RowChange, Projected, ProjectedTurn, View } from './view';
import { messageWithdrawn, withWithdrawnPlaced } from './withdrawal';

/**
 * The rows that one event changes, apart from the head, which is in the view.
 * It throws for an event that makes no sense where it stands.
 */
export function project(before: View, event: Envelope, cursor: Cursor): Projected {
  const projected = projectWithoutSearch(before, event, cursor);
  if (!isKnownEvent(event)) return projected;
  for (const row of searchedIn(event)) projected.changes.push({ table: 'search_texts', row });
  projected.changes.push(...estimatedSpend(event, releaseAt(event, projected.view.open ?? before.open)));
  return projected;
}

/** What is left of an erased conversation belongs to no turn. */
const releaseAt = (event: ThreadlogEvent, turn?: ProjectedTurn) =>
  turn && turn.row.id === event.turnid ? turn.release : null;

/** For a caller that needs only the view. Finding a long text's words is most of what its event costs. */
export function projectWithoutSearch(before: View, event: Envelope, cursor: Cursor): Projected {
  const { view, changes }: Projected = isKnownEvent(event)
    ? withWithdrawnPlaced(apply(before, event, cursor))
    : { view: before, changes: [] };
  const { version, userid: user_id, tenant = null } = event;
  const hidden = event.hidden === true || isCopy(event);
  const head = { ...view.head, user_id, tenant, hidden, version, sequence: cursor, state: stateOf(view) };
  if (!view.open && view.queued.length === 0) {
    head.rest_version = version;
    head.rest_sequence = cursor;
    head.rest_clock = head.clock;
  }
  return { view: { ...view, head }, changes };
}

function stateOf({ head, open, queued }: View): HeadRow['state'] {
  if (open?.row.state === 'paused' && open.gates.length > 0) return 'AwaitingApproval';
  if (open || queued.some(({ state }) => state === 'queued')) return 'Processing';
  return head.state === 'Interrupted' ? 'Interrupted' : 'Idle';
}

/** The event's time, moved on if need be so that times rise strictly whatever the clocks did. */
function tick({ head }: View, event: Envelope, gap = 1): number {
  return Math.max(toMicros(event.time), head.clock + gap);
}

function apply(view: View, event: ThreadlogEvent, cursor: Cursor): Projected {
  switch (event.type) {
    case 'ConversationErased':
      return {
        view: { head: { ...newView(event.subject).head, erased: true }, queued: [] },
        changes: [{ table: 'all', erase: true }, ...erasedSpend(event)],
      };
    case 'ConversationStarted':
      if (event.data.v1) return v1ConversationStarted(view, event, event.data.v1);
      // A fork's copies keep their own times, which are earlier.
      return active(view, event, isCopy(event) ? view.head.clock : tick(view, event), []);
    case 'ConversationForked': {
      const head = { ...view.head, assigned_to: event.data.agent ?? null };
      return active({ ...view, head }, event, tick(view, event), []);
    }
    case 'V1RowImported':
      return v1RowImported(view, event);
    case 'MessageReceived':
      return messageReceived(view, event, cursor);
    case 'MessageWithdrawn':
      return messageWithdrawn(view, event.turnid, tick(view, event));
    case 'MessageJoined':
      return messageJoined(view, event.data);
    case 'ConversationAssigned':
      return conversationAssigned(view, event);
    case 'ConversationRenamed':
      return { view: { ...view, head: { ...view.head, title: event.data.title } }, changes: [] };
    case 'FeedbackGiven':
    case 'FeedbackWithdrawn':
      return { view, changes: ratingRows(event) };
    case 'AlwaysWithdrawn': {
      const { gate_ids, withdrawn_by } = event.data;
      const withdrawal = { conversation_id: event.subject, withdrawn_by, created_at: event.time };
      return {
        view,
        changes: gate_ids.map((id) => ({ table: 'always_withdrawals', row: { id, ...withdrawal } })),
      };
    }
    case 'ThreadStarted':
      return threadStarted(view, event);
    case 'ToolExecutionsRemoved':
      return executionsRemoved(view, event.data.call_ids);
    case 'StepsRemoved':
      return stepsRemoved(view, event.data.turn_id);
  }

  const { open } = view;
  if (!open || open.row.id !== event.turnid) {
    const endsStep = event.type === 'ToolStepCompleted' || event.type === 'ToolStepFailed';
    return { view, changes: endsStep ? [{ table: 'tool_executions', lateEnd: event }] : [] };
  }
  if (endsThread(event)) {
    const clock = tick(view, event, 2);
    const head: HeadRow = { ...view.head, state: event.type === 'ThreadStopped' ? 'Interrupted' : 'Idle' };
    return active({ ...view, head, open: undefined }, event, clock, endTurn(open, event, clock));
  }
  const clock = tick(view, event);
  const { turn, changes } = advanceTurn(open, event, toRowTime(clock));
  return { view: { ...view, head: { ...view.head, clock }, open: turn }, changes };
}

/** Moves the clock, and with it the conversation's last activity. A fork's is its start, until it is whole. */
function active(view: View, event: ThreadlogEvent, clock: number, changes: RowChange[]): Projected {
  const last_activity = isCopy(event)
    ? (view.conversation?.last_activity ?? toRowTime(toMicros(event.time)))
    : toRowTime(clock);
  const conversation: ConversationRow = {
    ...(view.conversation ?? newConversation(event, last_activity)),
    last_activity,
  };
  return {
    view: { ...view, head: { ...view.head, clock }, conversation },
    changes: [{ table: 'conversations', row: conversation }, ...changes],
  };
}

function newConversation(event: ThreadlogEvent, at: string): ConversationRow {
  const threadType = event.type === 'ConversationStarted' ? event.data.thread_type : undefined;
  return {
    id: event.subject,
    channel: 'gateway',
    user_id: event.userid,
    thread_id: null,
    started_at: at,
    last_activity: at,
    metadata: { thread_type: threadType ?? 'thread' },
    source_channel: 'gateway',
  };
}

function messageReceived(view: View, event: ThreadlogEvent<'MessageReceived'>, cursor: Cursor): Projected {
  const { content, agent, sent_by = null, files = null, replaces = null, metadata, job } = event.data;
  const isReply = event.data.reply !== undefined;
  const id = event.turnid ?? event.id;
  const clock = tick(view, event);
  const row: TurnRow = {
    conversation_id: event.subject,
    id,
    received_version: event.version,
    received_sequence: cursor,
    state: 'queued',
    agent: agent ?? null,
    user_message_id: userMessageId(event.subject, id),
    user_input: content,
    steers: null,
    job: job ? { call_id: job.call_id, tool_name: job.action_name, outcome: job.outcome } : null,
    replied_by: isReply ? sent_by : null,
    sent_by: isReply ? null : sent_by,
    files,
    metadata: metadata ? JSON.stringify(metadata) : null,
    on_message: storedVerdict(event.data.on_message),
    is_copy: isCopy(event),
    release: null,
    replaces,
    message_id: null,
    partial_text: null,
    reason: null,
    error: null,
    public_error: null,
    usage: null,
    cost_usd: null,
    received_at: toRowTime(clock),
    started_at: null,
    ended_at: null,
  };
  const title = content.trim() ? content : (files?.[0]?.filename ?? content);
  // As in v1, only turns with a `user` row are counted.
  const head = isReply ? view.head : withUserMessage(view.head, title);
  return active({ ...view, head, queued: [...view.queued, row] }, event, clock, [{ table: 'turns', row }]);
}

function conversationAssigned(view: View, event: ThreadlogEvent<'ConversationAssigned'>): Projected {
  const { to, call_id } = event.data;
  const head = { ...view.head, assigned_to: to };
  const clock = tick(view, event);
  const goesOnAsAgent = call_id !== undefined && to !== HUMAN;
  if (!view.open || !goesOnAsAgent) return active({ ...view, head }, event, clock, []);
  const row = { ...view.open.row, agent: to };
  return active({ ...view, head, open: { ...view.open, row } }, event, clock, [{ table: 'turns', row }]);
}

function threadStarted(view: View, event: ThreadlogEvent<'ThreadStarted'>): Projected {
  const message = view.queued.find(({ id }) => id === event.turnid);
  if (!message) throw new Error('it starts a thread for which no message waits');
  if (view.open) throw new Error('it starts a thread while another is open');
  const clock = tick(view, event);
  const row: TurnRow = {
    ...message,
    state: 'running',
    agent: event.data.agent,
    release: event.data.release ?? null,
    started_at: toRowTime(clock),
  };
  const queued = view.queued.filter((other) => other !== message);
  return {
    view: { ...view, head: { ...view.head, clock }, queued, open: openTurn(row, event.data.execution_id) },
    changes: [{ table: 'turns', row }],
  };
}
