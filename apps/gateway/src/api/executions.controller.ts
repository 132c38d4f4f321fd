import { Controller, NotFoundException } from '@nestjs/common';
import { mapValues } from 'es-toolkit/object';
import type { Shape } from '@threadlog/api';
import { NatsLog } from '@threadlog/log-nats';
import type { Caller, Draft } from '@threadlog/events';
import {
  allOf,
  findRows,
  hasOutcome,
  inTenant,
  ownedBy,
  placeOfMessage,
  publicExecution,
  rowsWhere,
  storableText,
  withHeads,
} from '@threadlog/history';
import type { ExecutionRow, RowSearch, Table, WithHead } from '@threadlog/history';
import { NotForEndUsers } from '../auth/auth.guard';
import { Conversations } from '../conversations/conversations';
import { ExactInputs } from '../conversations/exact-inputs';
import { Tables } from '../conversations/tables';
import type { Query } from '../conversations/tables';
import { listing } from '../http/paging';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { agentStep, toolExecution } from './present';

const EMPTY = { items: [], next_cursor: null };
const PAGED = { takes: 'PageQuery', gives: 'ToolExecutions' } as const;

const shownTo = ({ endUser }: Caller, row: WithHead<ExecutionRow>) =>
  toolExecution(endUser ? publicExecution(row) : row);

/** Tool executions and member runs. They are read from the tables, and removed by an event. */
@Controller()
export class ExecutionsController {
  constructor(
    private readonly conversations: Conversations,
    private readonly tables: Tables,
    private readonly exactInputs: ExactInputs,
    private readonly log: NatsLog,
  ) {}

  @Route('GET /api/tool-executions', 'Search tool executions, newest first', {
    ...PAGED,
    takes: 'ExecutionsQuery',
  })
  search({ caller, fields }: Input<'ExecutionsQuery'>) {
    const { tool, agent, user, tenant, release, type, success, outcome, since, until } = fields;
    const named = mapValues(
      { tool_name: tool, agent_id: agent, user_id: user, release },
      (name) => name && storableText(name),
    );
    return this.list(caller, fields, {
      where: { ...named, tool_type: type, success, is_copy: false },
      only: allOf(
        !caller.admin && ownedBy(caller),
        tenant !== undefined && inTenant(storableText(tenant)),
        outcome && [hasOutcome(outcome), {}],
      ),
      since,
      until,
      newestFirst: true,
    });
  }

  @Route('GET /api/tool-executions/:id', 'One tool execution, with its whole output', {
    gives: 'ToolExecution',
  })
  async whole({ caller, id }: Input) {
    const stored = await this.execution(caller, id);
    const [row = stored] = await this.exactInputs.add([stored]);
    const output_result = row.output_ref ? await this.log.bodies.get(row.output_ref) : row.output_result;
    return shownTo(caller, { ...row, output_result, output_ref: null });
  }

  @Route(
    'GET /api/conversations/:id/tool-executions',
    "A conversation's tool executions, as they ended",
    PAGED,
  )
  async ofConversation({ caller, id, fields }: Input<'PageQuery'>) {
    await this.tables.head(caller, id);
    return this.list(caller, fields, { where: { conversation_id: id } });
  }

  @Route('GET /api/messages/:id/tool-executions', "The tool executions of a message's turn", PAGED)
  async ofMessage({ caller, id, fields }: Input<'PageQuery'>) {
    const ofTurn = await this.turnOfMessage(caller, id);
    return ofTurn ? this.list(caller, fields, ofTurn) : EMPTY;
  }

  @Route('GET /api/messages/:id/steps', "The member runs of a message's turn", {
    ...PAGED,
    gives: 'AgentSteps',
  })
  async steps({ caller, id, fields }: Input<'PageQuery'>) {
    const ofTurn = await this.turnOfMessage(caller, id);
    if (!ofTurn) return EMPTY;
    return listing(
      fields,
      (page) => this.tables.read((db) => findRows(db, 'message_steps', { ...ofTurn, ...page })),
      agentStep,
    );
  }

  @Route('DELETE /api/tool-executions/:id', 'Remove a tool execution from the tables', { gives: 'Count' })
  @NotForEndUsers()
  async removeOne({ caller, id }: Input) {
    const { conversation_id, call_id } = await this.execution(caller, id);
    const data = { call_ids: [call_id], removed_by: caller.userId };
    const draft: Draft = { type: 'ToolExecutionsRemoved', data };
    return this.remove(caller, draft, 'tool_executions', { conversation_id, id });
  }

  @Route('DELETE /api/conversations/:id/tool-executions', "Remove a conversation's tool executions", {
    gives: 'Count',
  })
  @NotForEndUsers()
  clear({ caller, id }: Input) {
    const draft: Draft = { type: 'ToolExecutionsRemoved', data: { removed_by: caller.userId } };
    return this.remove(caller, draft, 'tool_executions', { conversation_id: id });
  }

  @Route('DELETE /api/messages/:id/steps', "Remove the member runs of a message's turn", { gives: 'Count' })
  @NotForEndUsers()
  async removeSteps({ caller, id }: Input) {
    const { where } = (await this.turnOfMessage(caller, id)) ?? {};
    if (!where) return { count: 0 };
    const draft: Draft = {
      type: 'StepsRemoved',
      data: { turn_id: where.turn_id, removed_by: caller.userId },
    };
    return this.remove(caller, draft, 'message_steps', where);
  }

  private list(
    caller: Caller,
    query: Shape<'PageQuery'>,
    criteria: Omit<RowSearch<'tool_executions'>, 'limit'>,
  ) {
    return listing(
      query,
      async (page) => {
        const rows = await this.tables.read(async (db) =>
          withHeads(db, await findRows(db, 'tool_executions', { ...criteria, ...page })),
        );
        return this.exactInputs.add(rows);
      },
      (row) => shownTo(caller, row),
    );
  }

  private execution(caller: Caller, id: string) {
    return this.owned(caller, 'Tool execution', async (db) => {
      const [row = null] = await withHeads(db, await rowsWhere(db, 'tool_executions', { id }).getMany());
      return row;
    });
  }

  /** The criteria for the rows of its turn. Null for a message that was imported from v1. */
  private async turnOfMessage(caller: Caller, id: string) {
    const { conversation_id, turn } = await this.owned(caller, 'Message', (db) => placeOfMessage(db, id));
    return turn && { where: { conversation_id, turn_id: turn.id }, since: turn.received_at };
  }

  /** Another user's row gets the same answer as none. */
  private async owned<Row extends { conversation_id: string }>(
    caller: Caller,
    noun: string,
    query: Query<Row | null>,
  ) {
    const row = await this.tables.find(query);
    if (row && (await this.conversations.visibleHead(caller, row.conversation_id))) return row;
    throw new NotFoundException(`${noun} not found.`);
  }

  /** The event goes directly after the one at which the rows were counted, so the count is exact. */
  private remove(
    caller: Caller,
    draft: Draft,
    table: Table,
    where: { conversation_id: string; id?: string },
  ) {
    return this.conversations.atHead<Shape<'Count'>>(caller, where.conversation_id, async (head) => {
      await this.tables.reach(head);
      const count = await this.tables.read((db) => rowsWhere(db, table, where).getCount());
      if (count === 0) return { count };
      const removal = await this.conversations.appendAfter(head, draft);
      if (removal === 'conflict') return removal;
      // Waiting lets a search that follows miss the rows. The removal stands even if the projector is slow.
      await this.tables.reach(removal).catch(() => {});
      return { count };
    });
  }
}
