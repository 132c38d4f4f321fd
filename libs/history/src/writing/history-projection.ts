import { setImmediate } from 'node:timers/promises';
import {
  hasReached,
  isAfter,
  isTombstone,
  LOG_START,
  logText,
  orderProblem,
  sequenceOf,
} from '@threadlog/log';
import type { Cursor, LogEntry } from '@threadlog/log';
import type { NatsLog } from '@threadlog/log-nats';
import { isUuid } from '@threadlog/events';
import { isBadData, projectionFailures, TryAgainError } from '@threadlog/projection';
import type { BatchWriter, Commit, Projection, Sql } from '@threadlog/projection';
import type { Logger } from '@threadlog/service';
import { migrateHistory } from '../data-source';
import { project } from '../rows/project';
import type { View } from '../rows/view';
import { repeatForgottenRemovals } from './forgotten-removals';
import { byConversation, inGroups } from './groups';
import type { ByConversation } from './groups';
import { keepSearchIndexed } from './search-index';
import { TABLES } from './tables';
import { heldBytesOf, Views } from './views';
import type { Remembered } from './views';
import { RowChanges, writeRows } from './write-rows';

export const HISTORY = 'history';

interface Pending {
  before: View;
  remembered: Remembered;
  changes: RowChanges;
}

/** Writes the history tables. An event that cannot be projected quarantines its conversation and stalls no other. */
export class HistoryProjection implements Projection {
  readonly name = HISTORY;
  readonly tables = TABLES;
  readonly rebuildCommand = 'threadlog rebuild';
  /**
   * PostgreSQL keeps its plan for checking a foreign key. One made while `conversations` was small would read
   * that whole table for each message, however it grew. JIT goes too, since any scan then looks costly enough for it.
   * PostgreSQL's own compression is slower than long messages can come in.
   */
  readonly sessionSettings = { enable_seqscan: 'off', jit: 'off', default_toast_compression: 'lz4' };
  readonly witnessesLog = true;
  /** Where the tables ended when what they knew of a loss was last acted on. */
  private repeatedUpTo?: Cursor;
  /** A batch that PostgreSQL refused. Its events are written singly, so every replay stops at the same one. */
  private refused = { from: LOG_START, to: LOG_START };

  constructor(
    protected readonly log: NatsLog,
    private readonly databaseUrl: string,
    private readonly logger: Logger,
  ) {}

  migrate(sql: Sql, purpose: 'project' | 'rebuild'): Promise<void> {
    return migrateHistory(this.databaseUrl, sql, { name: this.name, mayDrop: purpose === 'rebuild' });
  }

  async afterLogLoss(sql: Sql, { cursor }: { cursor: Cursor }): Promise<void> {
    if (this.repeatedUpTo !== cursor) await repeatForgottenRemovals(sql, this.log, cursor);
    this.repeatedUpTo = cursor;
  }

  workInBackground(signal: AbortSignal): Promise<void> {
    return keepSearchIndexed(this.databaseUrl, this.logger, signal);
  }

  createWriter(): BatchWriter {
    const views = new Views(this.log);
    return async (entries, commit, readAhead) => {
      const { from, to } = this.refused;
      if (!entries.some(({ cursor }) => hasReached(cursor, from) && !isAfter(cursor, to)))
        return this.writeInGroups(entries, views, commit, readAhead);
      for (const entry of entries) {
        const alone = byConversation([entry]);
        const batch = await this.fold(alone, await views.load(idsIn(alone), commit), commit);
        for (const pending of batch) await this.writeAlone(pending, commit);
        remember(views, batch);
      }
    };
  }

  /** Each group of conversations is sent as soon as it is folded, so PostgreSQL writes while the next is. */
  private async writeInGroups(
    entries: readonly LogEntry[],
    views: Views,
    commit: Commit,
    readAhead?: () => void,
  ): Promise<void> {
    const conversations = byConversation(entries);
    const groups = inGroups(conversations);
    if (groups.length > 1) await commit.transaction();
    const loaded = await views.load(idsIn(conversations), commit);
    const writes: Promise<unknown>[] = [];
    const failures: unknown[] = [];
    try {
      for (const group of groups) {
        // Node sends the rest of a large write only when its event loop turns.
        if (writes.length > 0) await setImmediate();
        const batch = await this.fold(group, loaded, commit);
        remember(views, batch);
        const rows = batch.map(({ changes }) => changes);
        writes.push(
          this.writeTogether(rows, commit, entries).catch((error: unknown) => failures.push(error)),
        );
      }
      readAhead?.();
    } finally {
      // None may still be under way when the transaction ends.
      await Promise.all(writes);
    }
    // Any later one says only that the transaction has failed.
    if (failures.length > 0) throw failures[0];
  }

  private async fold(
    conversations: ByConversation,
    loaded: Map<string, Remembered>,
    commit: Commit,
  ): Promise<Pending[]> {
    const batch: Pending[] = [];
    for (const [id, entries] of conversations) {
      const remembered = loaded.get(id);
      if (!remembered) {
        for (const entry of entries)
          this.report(undefined, failure(entry, 'its subject names no conversation'));
        continue;
      }
      const pending = { before: remembered.view, remembered, changes: new RowChanges(id) };
      for (const entry of entries) {
        const problem = advance(pending, entry);
        if (problem === undefined || (await this.isBeingErased(id))) continue;
        // This throws if the problem is only that a rebuild has moved the tables on, which must not be reported.
        await commit.transaction();
        this.quarantine(pending, failure(entry, problem));
      }
      pending.changes.add({ table: 'conversation_heads', row: remembered.view.head });
      batch.push(pending);
    }
    return batch;
  }

  private async writeTogether(
    batch: RowChanges[],
    commit: Commit,
    entries: readonly LogEntry[],
  ): Promise<void> {
    try {
      await writeRows(commit, batch);
    } catch (error) {
      if (!isBadData(error)) throw error;
      this.refused = { from: entries[0]?.cursor ?? LOG_START, to: entries.at(-1)?.cursor ?? LOG_START };
      throw new TryAgainError(
        `PostgreSQL refused a batch (SQLSTATE ${error.code}); finding the conversation at fault.`,
        { cause: error },
      );
    }
  }

  private async writeAlone(pending: Pending, commit: Commit): Promise<void> {
    const sql = await commit.transaction();
    await sql.query('SAVEPOINT conversation');
    try {
      await writeRows(commit, [pending.changes]);
    } catch (error) {
      if (!isBadData(error)) throw error;
      await sql.query('ROLLBACK TO conversation');
      pending.remembered.view = pending.before;
      // The server's own message may quote the value.
      const cause = [`SQLSTATE ${error.code}`, error.constraint].filter(Boolean).join(', ');
      this.quarantine(
        pending,
        `PostgreSQL refused the rows after version ${pending.before.head.version} (${cause}).`,
      );
      const onlyHead = new RowChanges(pending.changes.conversationId);
      onlyHead.add({ table: 'conversation_heads', row: pending.remembered.view.head });
      await writeRows(commit, [onlyHead]);
    }
    await sql.query('RELEASE conversation');
  }

  /** Erasure leaves holes, and its tombstone will clear the rows when it is reached. */
  private async isBeingErased(conversationId: string): Promise<boolean> {
    const last = await this.log.lastEntry(conversationId);
    return last !== undefined && isTombstone(last);
  }

  private quarantine({ remembered, changes }: Pending, reason: string): void {
    const { head, conversation } = remembered.view;
    remembered.view = { head: { ...head, quarantine: reason }, conversation, queued: [] };
    this.report(changes.conversationId, `Quarantined the conversation. ${reason}`);
  }

  private report(conversationId: string | undefined, message: string): void {
    projectionFailures.inc({ projection: HISTORY, kind: 'quarantine' });
    this.logger.error({ conversation_id: conversationId }, message);
  }
}

const idsIn = (conversations: ByConversation) => [...conversations.keys()].filter(isUuid);

const failure = ({ cursor }: LogEntry, problem: string) =>
  `Cannot project event ${sequenceOf(cursor)}: ${problem}.`;

function remember(views: Views, batch: Pending[]): void {
  for (const { changes, remembered } of batch) views.remember(changes.conversationId, remembered);
}

/** Projects one entry into the pending changes, or says why it cannot be. */
function advance({ remembered, changes }: Pending, entry: LogEntry): string | undefined {
  const { head } = remembered.view;
  if (head.erased) return undefined;
  if (!isTombstone(entry)) {
    if (head.quarantine !== null) return undefined;
    if (remembered.problem) return remembered.problem;
  }
  if (!('event' in entry)) return entry.problem;
  const disorder = orderProblem(head.version, entry.event);
  if (disorder) return disorder;
  try {
    const projected = project(remembered.view, entry.event, entry.cursor);
    for (const change of projected.changes) changes.add(change);
    remembered.view = projected.view;
    remembered.bytes = projected.view.open ? remembered.bytes + heldBytesOf(entry) : 0;
    return undefined;
  } catch (error) {
    return logText(error);
  }
}
