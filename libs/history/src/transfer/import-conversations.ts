import { isTombstone, positionOf, START } from '@threadlog/log';
import type { StoredEvent } from '@threadlog/log';
import type { NatsLog } from '@threadlog/log-nats';
import { ownerOf } from '@threadlog/events';
import type { Draft } from '@threadlog/events';
import type { Incoming, RefusedRecord } from './incoming';
import { endsWith, remainder } from './remainder';

/** A conversation's appends wait for each other, so speed comes from having many under way. */
const CONVERSATIONS_AT_ONCE = 64;
const BYTES_AT_ONCE = 4 * 1024 * 1024;

export interface ImportSummary {
  /** Those that this run added or completed, in input order. */
  conversations: string[];
  turns: number;
  tool_calls: number;
  skipped: number;
}

type Outcome = 'imported' | 'skipped' | { problem: string };

/** Appends what the log lacks of each conversation. It reads `input` no faster than the log takes it. */
export async function importConversations(
  log: NatsLog,
  input: AsyncIterable<Incoming | RefusedRecord>,
  onRefusal: (refusal: RefusedRecord) => void,
): Promise<ImportSummary> {
  const totals = { turns: 0, tool_calls: 0, skipped: 0 };
  const ids: (string | undefined)[] = [];
  const underWay = new Set<string>();
  const failures: unknown[] = [];
  let bytes = 0;
  let onSettled = () => {};
  const waitWhile = async (isBusy: () => boolean) => {
    while (isBusy()) await new Promise<void>((resolve) => (onSettled = resolve));
  };

  async function start(incoming: Incoming): Promise<void> {
    const index = ids.push(undefined) - 1;
    underWay.add(incoming.id);
    bytes += incoming.bytes;
    try {
      const outcome = await importOne(log, incoming);
      if (outcome === 'skipped') totals.skipped++;
      else if (outcome !== 'imported') onRefusal({ place: incoming.place, ...outcome });
      else {
        ids[index] = incoming.id;
        totals.turns += incoming.turns;
        totals.tool_calls += incoming.toolCalls;
      }
    } catch (error) {
      failures.push(error);
    }
    underWay.delete(incoming.id);
    bytes -= incoming.bytes;
    onSettled();
  }

  try {
    for await (const item of input) {
      if ('problem' in item) onRefusal(item);
      else if (underWay.has(item.id)) totals.skipped++;
      else void start(item);
      await waitWhile(() => underWay.size >= CONVERSATIONS_AT_ONCE || bytes >= BYTES_AT_ONCE);
      if (failures.length > 0) break;
    }
  } finally {
    await waitWhile(() => underWay.size > 0);
  }
  if (failures.length > 0) throw failures[0];
  return { conversations: ids.filter((id) => id !== undefined), ...totals };
}

/** Of two runs that race, the one that appends the last event counts the conversation. */
async function importOne(log: NatsLog, incoming: Incoming): Promise<Outcome> {
  for (const formerId of incoming.formerIds ?? []) {
    const last = await log.lastEntry(formerId);
    if (last && isTombstone(last)) return 'skipped';
  }
  const rounded = incoming.roundedId && (await log.lastEntry(incoming.roundedId));
  const isWholeThere = rounded && 'event' in rounded && rounded.event.version >= incoming.drafts.length;
  if (isWholeThere) return 'skipped';
  for (;;) {
    const head = await log.lastEntry(incoming.id);
    if (head && 'problem' in head) return { problem: `Its last event cannot be read: ${head.problem}.` };
    if (head && endsWith(incoming, head.event)) return 'skipped';
    const logged = head ? await log.readUpTo(head, START) : [];
    const rest = remainder(
      incoming,
      logged.map(({ event }) => event),
    );
    if ('problem' in rest) return rest;
    if (rest.drafts.length === 0) return 'skipped';
    if (await appendAll(log, incoming, rest.drafts, head)) return 'imported';
  }
}

/** False if someone else appended meanwhile. */
async function appendAll(log: NatsLog, { id, userId }: Incoming, drafts: Draft[], head?: StoredEvent) {
  const owner = head ? ownerOf(head.event) : { userId };
  let after = head ? positionOf(head) : START;
  for (let draft of drafts) {
    if (draft.type === 'ActionExecuted') {
      draft = { ...draft, data: { ...draft.data, ...(await log.bodies.putOutput(id, draft.data.output)) } };
    }
    const appended = await log.append({ conversationId: id, ...owner, after, draft, source: 'import' });
    if (appended === 'conflict') return false;
    after = positionOf(appended);
  }
  return true;
}
