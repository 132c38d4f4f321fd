import { Map } from 'immutable';
import type { EventData, StoredFile } from '@threadlog/events';
import type { CallArguments, OpenCall, Rater, ToolSteps } from '@threadlog/turn';
import { LOG_START } from '@threadlog/log';
import type {
  ConversationRow,
  ExecutionRow,
  GateRow,
  HeadRow,
  MemberRunRow,
  ModelStepRow,
  RowOf,
  Table,
  TurnRow,
} from '../entities';
import type { StepEnd } from './tool-steps';

/** What the projection must remember of one conversation. */
export interface View {
  head: HeadRow;
  conversation?: ConversationRow;
  queued: readonly TurnRow[];
  open?: ProjectedTurn;
}

export interface ProjectedTurn {
  row: TurnRow;
  ownRunId: string;
  calls: Map<string, ProjectedCall>;
  /** How many of the calls have a member's run. */
  memberRuns: number;
  /** That of its last step, or else of its start. It stands in for events that name none. */
  release: string | null;
  /** Those that are open. */
  gates: readonly GateRow[];
  /** Some call has slept, or waited for its result from outside. */
  hasWaited?: boolean;
  /** Its own run's last step, if that made no calls, with the `remark` that it gets should a steer follow it. */
  answer?: ModelStepRow;
}

export interface ProjectedCall extends CallArguments, Pick<OpenCall, 'runId' | 'maxParallel'> {
  order: number;
  release: string | null;
  /** The verdict of `onCall`, which comes with its gate or its start. */
  onCall?: string;
  isAwaited?: boolean;
  /** The sleep that it waits out. */
  sleep?: string;
  /** Its sleep is over, and it has yet to start again. */
  isWoken?: boolean;
  steps?: ToolSteps;
  attachments?: readonly StoredFile[];
  hasEnded?: boolean;
  start?: EventData<'ActionStarted'>;
  startedAt?: string;
  memberRun?: MemberRunRow;
  execution?: ExecutionRow;
}

/** Removes rows up to a time. Times rise strictly, so it spares later rows even if they are written first. */
export type Removal = { upTo: string } & (
  { table: 'tool_executions'; callIds?: string[] } | { table: 'message_steps'; turnId: string }
);

export interface RatingRemoval {
  table: 'turn_feedback';
  /** The turn's id. */
  ratingOf: string;
  by: Rater | 'all';
}

export interface JoinedSteer {
  steerId: string;
  turnId: string;
  content: string;
}

/** Changes what only the tables still hold: a turn's text, or the steps of a call whose turn has ended. */
export type Amendment =
  { table: 'turns'; joined: JoinedSteer } | { table: 'tool_executions'; lateEnd: StepEnd };

/** A row to insert, replace or amend, or the removal of some or all of the conversation's rows. */
export type RowChange =
  | { [T in Table]: { table: T; row: RowOf<T> } }[Table]
  | Amendment
  | Removal
  | RatingRemoval
  | { table: 'all'; erase: true };

export interface Projected {
  view: View;
  changes: RowChange[];
}

export function newView(conversationId: string): View {
  const head: HeadRow = {
    conversation_id: conversationId,
    user_id: '',
    tenant: null,
    hidden: false,
    version: 0,
    sequence: LOG_START,
    clock: 0,
    state: 'Idle',
    title: null,
    turn_count: 0,
    rest_version: 0,
    rest_sequence: LOG_START,
    rest_clock: 0,
    erased: false,
    quarantine: null,
    assigned_to: null,
  };
  return { head, queued: [] };
}

export function openTurn(row: TurnRow, ownRunId: string): ProjectedTurn {
  return { row, ownRunId, calls: Map(), memberRuns: 0, release: row.release, gates: [] };
}

const TITLE_CHARACTERS = 100;

/** Counts a user's message as a turn. The first gives the title. */
export function withUserMessage(head: HeadRow, content: string): HeadRow {
  const title = head.title ?? [...content.slice(0, TITLE_CHARACTERS * 2)].slice(0, TITLE_CHARACTERS).join('');
  return { ...head, title, turn_count: head.turn_count + 1 };
}
