import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { BodyRef, FailureReason, Resolution, StoredFile, Usage } from '@threadlog/events';
import type { Cursor } from '@threadlog/log';
import type { FollowedToolStep } from '@threadlog/turn';

// The migrations define the tables; these classes map them, and are the rows that the projection gives.

/** The names of the timestamptz columns. */
export const TIME_COLUMNS = new Set<string | symbol>();

/** It is mapped as text because TypeORM would make it a Date, and lose the microseconds. */
const Time = (): PropertyDecorator => (row, name) => {
  TIME_COLUMNS.add(name);
  Column('text')(row, name);
};

@Entity('conversations')
export class ConversationRow {
  @PrimaryColumn('uuid') id!: string;
  @Column('text') channel!: string;
  @Column('text') user_id!: string;
  @Column('text') thread_id!: string | null;
  @Time() started_at!: string;
  @Time() last_activity!: string;
  @Column('jsonb') metadata!: { thread_type?: unknown; routine_name?: unknown };
  @Column('text') source_channel!: string | null;
}

@Entity('conversation_messages')
export class MessageRow {
  @PrimaryColumn('uuid') id!: string;
  @Column('uuid') conversation_id!: string;
  @Column('text') role!: string;
  @Column('text') content!: string;
  @Time() created_at!: string;
}

/** How far each conversation is projected. It is also the index from a user to their positions in the log. */
@Entity('conversation_heads')
export class HeadRow {
  @PrimaryColumn('uuid') conversation_id!: string;
  @Column('text') user_id!: string;
  @Column('text') tenant!: string | null;
  /** Its owner has deleted it from their view, or it is a fork that is not whole yet. */
  @Column('boolean') hidden!: boolean;
  @Column('integer') version!: number;
  @Column('bigint') sequence!: Cursor;
  /** The last time given out, in microseconds. */
  @Column('bigint') clock!: number;
  @Column('text') state!: 'Idle' | 'Processing' | 'AwaitingApproval' | 'Interrupted';
  @Column('text') title!: string | null;
  @Column('integer') turn_count!: number;
  /** The last point with no open turn, from which a projector that has just started reads again. */
  @Column('integer') rest_version!: number;
  @Column('bigint') rest_sequence!: Cursor;
  @Column('bigint') rest_clock!: number;
  @Column('boolean') erased!: boolean;
  @Column('text') quarantine!: string | null;
  /** The agent that it was last handed to, or `human`. */
  @Column('text') assigned_to!: string | null;
}

/** A message that has joined a turn. `id` and `user_message_id` are those that it had while it was queued. */
export interface StoredSteer extends Pick<TurnRow, 'id' | 'user_message_id' | 'metadata'> {
  /** Of its text, in UTF-16 code units. The text itself is in the turn's `user_input`. */
  length: number;
  sent_by?: string;
  file_ids?: string[];
  iteration: number;
}

@Entity('turns')
export class TurnRow {
  @PrimaryColumn('uuid') conversation_id!: string;
  @PrimaryColumn('uuid') id!: string;
  /** The version of its message, which orders the queue. */
  @Column('integer') received_version!: number;
  /** That event's place in the log, from which the turn's events can be read without those before. */
  @Column('bigint') received_sequence!: Cursor;
  @Column('text') state!: 'queued' | 'running' | 'paused' | 'completed' | 'failed' | 'stopped';
  /** After a handoff, the one that took the turn over. */
  @Column('text') agent!: string | null;
  @Column('uuid') user_message_id!: string;
  /** Its message, and then each steer after a blank line. */
  @Column('text') user_input!: string;
  @Column('jsonb') steers!: StoredSteer[] | null;
  /** Set if its message is the report of a background job. */
  @Column('jsonb') job!: { call_id: string; tool_name: string; outcome: string } | null;
  /** Set if it is a person's reply, which has no message and no `user` row. */
  @Column('text') replied_by!: string | null;
  /** Null if the owner sent its message. */
  @Column('text') sent_by!: string | null;
  @Column('jsonb') files!: StoredFile[] | null;
  /** Its message's, as JSON text. jsonb would sort the keys, and cannot hold a NUL. */
  @Column('text') metadata!: string | null;
  @Column('text') on_message!: string | null;
  /** A fork has copied it, so it is in no figure. */
  @Column('boolean') is_copy!: boolean;
  /** Of the engine that began it. */
  @Column('text') release!: string | null;
  /** The turn, or the imported `user` row, from which on it supersedes all that came before itself. */
  @Column('uuid') replaces!: string | null;
  /** The assistant row's id, once the turn has completed. */
  @Column('uuid') message_id!: string | null;
  /** The partial text of a turn that did not complete. A completed turn's text is in its assistant row. */
  @Column('text') partial_text!: string | null;
  /** Why it failed or stopped, or why its completed answer was cut off. */
  @Column('text') reason!: string | null;
  @Column('text') error!: string | null;
  @Column('text') public_error!: string | null;
  @Column('jsonb') usage!: Usage | null;
  @Column('numeric') cost_usd!: string | null;
  @Time() received_at!: string;
  @Time() started_at!: string | null;
  @Time() ended_at!: string | null;
}

abstract class RowOfTurn {
  @PrimaryColumn('uuid') id!: string;
  @Column('uuid') conversation_id!: string;
  @Column('uuid') turn_id!: string;
  @Time() created_at!: string;
}

@Entity('gates')
export class GateRow extends RowOfTurn {
  @Column('text') user_id!: string;
  /** As in its head. It is here for the index of the gates that a tenant's approvers may decide. */
  @Column('text') tenant?: string | null;
  @Column('text') call_id!: string;
  @Column('text') tool_name!: string;
  @Column('text') description!: string;
  /** JSON text, with its keys in the model's order. */
  @Column('text') parameters!: string;
  @Column('jsonb') agent_chain!: string[];
  /** Null for a gate that the owner answers. */
  @Column('text', { array: true }) approvers!: string[] | null;
  /** How the same call ended in a superseded turn. Null if there was none. */
  @Column('text') already_ran!: string | null;
  /** Null while the gate is open. */
  @Column('text') resolution!: Resolution | null;
  @Column('text') resolved_by!: string | null;
  @Column('text') reason!: string | null;
  @Time() expires_at!: string;
}

/** An "always" that was taken back. */
@Entity('always_withdrawals')
export class AlwaysWithdrawalRow {
  @PrimaryColumn('uuid') conversation_id!: string;
  /** The id of the gate at which the "always" was given. */
  @PrimaryColumn('uuid') id!: string;
  @Column('text') withdrawn_by!: string;
  @Time() created_at!: string;
}

@Entity('tool_executions')
export class ExecutionRow extends RowOfTurn {
  @Column('uuid') message_id!: string | null;
  @Column('text') user_id!: string;
  @Column('text') call_id!: string;
  /** Its place among the turn's calls, in the order in which they were asked for. */
  @Column('integer') call_order!: number;
  @Column('uuid') execution_id!: string;
  @Column('text') agent_id!: string;
  @Column('text') tool_type!: 'local' | 'mcp';
  @Column('text') tool_name!: string;
  @Column('text') server_name!: string | null;
  @Column('jsonb') input_params!: unknown;
  @Column('text') output_result!: string | null;
  @Column('jsonb') output_ref!: BodyRef | null;
  /** Those of its result, and then those that it attached. */
  @Column('jsonb') files!: StoredFile[] | null;
  @Column('jsonb') steps!: FollowedToolStep[] | null;
  @Column('boolean') success!: boolean;
  @Column('text') error_message!: string | null;
  @Column('text') public_error!: string | null;
  @Column('text') failure_reason!: FailureReason | null;
  @Column('text') on_call!: string | null;
  @Column('text') on_result!: string | null;
  /** Set if it was a question to the user. */
  @Column('text') answered_by!: string | null;
  @Column('bigint') duration_ms!: number;
  @Column('integer') iteration!: number;
  /** Of the step that asked for it. */
  @Column('text') release!: string | null;
  /** Null for a call that never ran. */
  @Time() started_at!: string | null;
  /** A fork has copied it, so it is in no figure. */
  @Column('boolean') is_copy!: boolean;
}

/** A download that a tool gave the user. A call has no row until it ends, which may be days later. */
@Entity('attached_files')
export class AttachedFileRow {
  @PrimaryColumn('uuid') conversation_id!: string;
  @PrimaryColumn('uuid') id!: string;
  @Column('jsonb') file!: StoredFile;
}

abstract class SpendRow {
  @PrimaryColumn('uuid') id!: string;
  @Column('uuid') conversation_id!: string;
  @Column('text') user_id!: string;
  @Column('text') provider!: string;
  @Column('text') model!: string;
  @Time() created_at!: string;
}

abstract class BilledRow extends SpendRow {
  @Column('bigint') input_tokens!: number;
  @Column('bigint') output_tokens!: number;
  @Column('bigint') cache_read_tokens!: number;
  @Column('bigint') cache_write_tokens!: number;
  @Column('numeric') cost_usd!: string | null;
}

/** What tries at a model call are taken to have cost, where the provider gave no usage. */
@Entity('estimated_spend')
export class EstimatedSpendRow extends SpendRow {
  @Column('numeric') cost_usd!: string;
  @Column('text') release!: string | null;
}

/** One model call. */
@Entity('model_steps')
export class ModelStepRow extends BilledRow {
  @Column('uuid') turn_id!: string;
  @Column('uuid') execution_id!: string;
  @Column('text') agent!: string;
  @Column('integer') iteration!: number;
  @Column('text') release!: string | null;
  /** What the model said beside its calls, or before a steer. The last answer is in the turn's or the member's row instead. */
  @Column('text') remark!: string | null;
  @Column('text') on_reply!: string | null;
  @Column('text') reasoning!: string | null;
  /** A fork has copied it, so it is in no figure. */
  @Column('boolean') is_copy!: boolean;
}

/** A model call that was cut short, and so has no usage. */
@Entity('cut_steps')
export class CutStepRow extends RowOfTurn {
  @Column('text') agent!: string;
  @Column('text') reasoning!: string | null;
}

/** One run of a member agent. */
@Entity('message_steps')
export class MemberRunRow extends RowOfTurn {
  @Column('uuid') message_id!: string | null;
  @Column('uuid') execution_id!: string;
  /** The call that opened the run. */
  @Column('text') call_id!: string;
  /** Null until the run ends. */
  @Column('boolean') success!: boolean | null;
  @Column('text') agent_name!: string;
  @Column('integer') step_order!: number;
  @Column('jsonb') tool_call!: unknown;
  @Column('text') prediction!: string | null;
}

/** What is left of an erased conversation's `model_steps`: their sums for one model and day. */
@Entity('erased_spend')
export class ErasedSpendRow extends BilledRow {
  @Column('bigint') steps!: number;
}

/** One person's latest rating of a turn. */
@Entity('turn_feedback')
export class FeedbackRow {
  @PrimaryColumn('uuid') conversation_id!: string;
  /** The turn's. */
  @PrimaryColumn('uuid') id!: string;
  @PrimaryColumn('text') given_by!: string;
  @PrimaryColumn('boolean') by_owner!: boolean;
  @Column('smallint') score!: 1 | -1;
  @Column('text') comment!: string | null;
  @Time() created_at!: string;
}

/** A title, a message or a stretch of a long one, in the form that is searched. */
@Entity('search_texts')
export class SearchTextRow {
  @PrimaryColumn('uuid') conversation_id!: string;
  @PrimaryColumn('uuid') id!: string;
  /** A short hash of the owner's id. */
  @Column('text') owner_key!: string;
  /** With one space between them. */
  @Column('text') words!: string;
  /** The projection writes false. Only the rows that `keepSearchIndexed` has marked are in the indexes of words. */
  @Column('boolean') is_indexed!: boolean;
}

export const ENTITIES = {
  conversations: ConversationRow,
  conversation_messages: MessageRow,
  conversation_heads: HeadRow,
  turns: TurnRow,
  gates: GateRow,
  tool_executions: ExecutionRow,
  model_steps: ModelStepRow,
  message_steps: MemberRunRow,
  erased_spend: ErasedSpendRow,
  turn_feedback: FeedbackRow,
  search_texts: SearchTextRow,
  always_withdrawals: AlwaysWithdrawalRow,
  cut_steps: CutStepRow,
  estimated_spend: EstimatedSpendRow,
  attached_files: AttachedFileRow,
};

export type Table = keyof typeof ENTITIES;
export type RowOf<T extends Table> = InstanceType<(typeof ENTITIES)[T]>;
