import { Injectable, NotFoundException, ServiceUnavailableException } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import type { ToolExecution } from '@threadlog/client';
import { EventLog, positionOf } from '@threadlog/event-log';
import type { Caller, Draft } from '@threadlog/events';
import {
  countExecutions,
  countMemberRuns,
  findExecution,
  findExecutions,
  findMemberRuns,
  HistoryDatabase,
  placeOfMessage,
  storableText,
} from '@threadlog/history';
import type { ExecutionRow, RowSearch } from '@threadlog/history';
import { Conversations, REQUEST_PATIENCE } from '../conversations/conversations';
import { ProjectionWaiter } from '../conversations/projection-waiter';
import { rowTime } from '../http/fields';
import { listing } from '../http/paging';
import type { PageQuery } from '../http/paging';
import type { ExecutionsQuery } from './executions.dto';
import { agentStep, toolExecution } from './present';

type Read<T> = (db: EntityManager) => Promise<T>;

const EMPTY = { items: [], next_cursor: null };
const REMOVAL_TRIES = 20;

/** Tool executions and member runs. They are read from the tables, and removed by an event. */
@Injectable()
export class Executions {
  constructor(
    private readonly conversations: Conversations,
    private readonly projection: ProjectionWaiter,
    private readonly database: HistoryDatabase,
    private readonly log: EventLog,
  ) {}

  search(caller: Caller, query: ExecutionsQuery) {
    const where = {
      user_id: caller.admin ? undefined : caller.userId,
      tool_name: query.tool && storableText(query.tool),
      agent_id: query.agent && storableText(query.agent),
      tool_type: query.type,
      success: query.success === undefined ? undefined : query.success === 'true',
    };
    const period = { since: query.since && rowTime(query.since), until: query.until && rowTime(query.until) };
    return this.list(query, { where, ...period, newestFirst: true });
  }

  async ofConversation(caller: Caller, conversation_id: string, page: PageQuery) {
    await this.projection.reach(await this.conversations.head(caller, conversation_id));
    return this.list(page, { where: { conversation_id } });
  }

  async ofMessage(caller: Caller, messageId: string, page: PageQuery) {
    const { conversation_id, turn } = await this.message(caller, messageId);
    return turn
      ? this.list(page, { where: { conversation_id, turn_id: turn.id }, since: turn.received_at })
      : EMPTY;
  }

  async stepsOf(caller: Caller, messageId: string, page: PageQuery) {
    const { conversation_id, turn } = await this.message(caller, messageId);
    if (!turn) return EMPTY;
    const criteria = { where: { conversation_id, turn_id: turn.id }, since: turn.received_at };
    return listing(
      page,
      (keyset) => this.database.read((db) => findMemberRuns(db, { ...criteria, ...keyset })),
      agentStep,
    );
  }

  async whole(caller: Caller, id: string): Promise<ToolExecution> {
    const row = await this.execution(caller, id);
    const output_result = row.output_ref ? await this.log.bodies.get(row.output_ref) : row.output_result;
    return { ...toolExecution(row), output_result, output_truncated: false };
  }

  async removeOne(caller: Caller, id: string) {
    const { conversation_id, call_id } = await this.execution(caller, id);
    const draft: Draft = {
      type: 'ToolExecutionsRemoved',
      data: { call_ids: [call_id], removed_by: caller.userId },
    };
    return this.remove(caller, conversation_id, draft, (db) => countExecutions(db, { conversation_id, id }));
  }

  clear(caller: Caller, conversation_id: string) {
    const draft: Draft = { type: 'ToolExecutionsRemoved', data: { removed_by: caller.userId } };
    return this.remove(caller, conversation_id, draft, (db) => countExecutions(db, { conversation_id }));
  }

  async removeSteps(caller: Caller, messageId: string) {
    const { conversation_id, turn } = await this.message(caller, messageId);
    if (!turn) return { count: 0 };
    const draft: Draft = { type: 'StepsRemoved', data: { turn_id: turn.id, removed_by: caller.userId } };
    return this.remove(caller, conversation_id, draft, (db) =>
      countMemberRuns(db, { conversation_id, turn_id: turn.id }),
    );
  }

  private list(page: PageQuery, criteria: Omit<RowSearch<ExecutionRow>, 'limit'>) {
    return listing(
      page,
      (keyset) => this.database.read((db) => findExecutions(db, { ...criteria, ...keyset })),
      toolExecution,
    );
  }

  private execution(caller: Caller, id: string) {
    return this.owned(caller, 'Tool execution', (db) => findExecution(db, id));
  }

  private message(caller: Caller, id: string) {
    return this.owned(caller, 'Message', (db) => placeOfMessage(db, id));
  }

  /** Another user's row gets the same answer as none. */
  private async owned<Row extends { conversation_id: string }>(
    caller: Caller,
    noun: string,
    query: Read<Row | null>,
  ): Promise<Row> {
    // A stream may have given out the id before the projector wrote the row.
    const row =
      (await this.database.read(query)) ??
      (await this.projection.reachEnd().then(() => this.database.read(query)));
    if (row && (await this.conversations.visibleHead(caller, row.conversation_id))) return row;
    throw new NotFoundException(`${noun} not found.`);
  }

  /** The event goes directly after the one at which the rows were counted, so the count is exact. */
  private async remove(caller: Caller, conversationId: string, draft: Draft, countRows: Read<number>) {
    for (let tries = 0; tries < REMOVAL_TRIES; tries++) {
      const head = await this.conversations.head(caller, conversationId);
      await this.projection.reach(head);
      const count = await this.database.read(countRows);
      if (count === 0) return { count };
      const place = { conversationId, userId: head.event.userid, after: positionOf(head) };
      const removal = await this.log.append({ ...place, draft, source: 'gateway', ...REQUEST_PATIENCE });
      if (removal === 'conflict') continue;
      // Waiting lets a search that follows miss the rows. The removal stands even if the projector is slow.
      await this.projection.reach(removal).catch(() => {});
      return { count };
    }
    throw new ServiceUnavailableException(
      'The conversation kept changing, and nothing was removed. Try again.',
    );
  }
}
