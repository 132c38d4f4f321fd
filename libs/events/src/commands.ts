import type { BodyRef, ClientTool, FileKind, Resolution, StoredFile } from './envelope';
import type { Caller } from './people';
import type { TraceContext } from './trace';

interface OnConversation {
  conversationId: string;
  caller: Caller;
}

export interface SendMessage extends OnConversation {
  type: 'SendMessage';
  /** Chosen by the sender, so that a retry is the same message. It becomes the turn's id. */
  messageId: string;
  content: string;
  agent?: string;
  tools?: string[];
  missionChain?: string[];
  files?: StoredFile[];
  /** A turn's id, or that of its `user` row. */
  replaces?: string;
  page?: PageMessage;
  trace?: TraceContext;
}

/** A chat page has its own ids, and sends a message again under the same one to edit it or to get another answer. */
export interface PageMessage {
  id: string;
  /**
   * What the page means if the log has this very message already. `send`: the same turn. `edit`: the same turn, if it
   * is the last. `rerun`: the same turn, if it is the last and has not ended. `regenerate`: a new turn.
   */
  intent: 'send' | 'edit' | 'rerun' | 'regenerate';
  /** The turn that the page shows before it. It places an edit of a message that the log cannot name. */
  previousTurnId?: string;
  context?: string;
  tools?: ClientTool[];
}

export interface ResolveGate extends OnConversation {
  type: 'ResolveGate';
  gateId: string;
  resolution: Exclude<Resolution, 'expired'>;
  arguments?: unknown;
  reason?: string;
}

export interface StopThread extends OnConversation {
  type: 'StopThread';
  /** The thread that the caller saw, so that a retry cannot stop the next one. */
  atVersion: number;
  /** Only this turn, whether it is open or queued. */
  turnId?: string;
}

export type SuppliedResult = { output: string } | { error: string };

/** A front end answers a client call. */
export interface SupplyResult extends OnConversation {
  type: 'SupplyResult';
  callId: string;
  /** What the gateway has seen. A call must not pass for unknown because a read was stale. */
  atVersion: number;
  result: SuppliedResult;
}

/** A job answers the call that started it. Without a result, this only checks the token. */
export interface CallBack {
  type: 'CallBack';
  conversationId: string;
  tokenHash: string;
  atVersion: number;
  result?: SuppliedResult;
}

/** Changes nothing: it is refused as a message to this agent would be. Its conversation need not exist. */
export interface CheckAgent extends OnConversation {
  type: 'CheckAgent';
  agent?: string;
  files?: FileKind[];
}

/** Asks which agents an end user may talk to. Only an engine can run the config's `access` functions. */
export interface ListAgents {
  type: 'ListAgents';
  caller: Caller;
}

export interface OfferedAgents {
  names: string[];
  default: string | null;
}

/** Every command is safe to repeat. */
export type Command = SendMessage | ResolveGate | StopThread | CheckAgent | SupplyResult | CallBack;

/** A command too large for a NATS message travels as a body. */
export type CommandMessage = Command | { type: 'Stored'; ref: BodyRef };

export type RefusalCode =
  | 'conversation_not_found'
  | 'unknown_agent'
  | 'forbidden'
  | 'always_not_offered'
  | 'message_id_reused'
  | 'queue_full'
  | 'gate_not_found'
  | 'gate_closed'
  | 'thread_held'
  | 'invalid_arguments'
  | 'turn_not_found'
  | 'unsupported_file'
  | 'call_not_found'
  | 'call_not_waiting'
  | 'damaged_log'
  | 'unavailable';

export interface Refusal {
  refused: RefusalCode;
  message: string;
}

export const NO_CALLBACK: Refusal = { refused: 'call_not_found', message: 'The token names no call.' };

/** Thrown by the missions and the recorder. The gateway maps its code to a status. */
export class RefusalError extends Error {
  constructor(
    readonly code: 'invalid' | 'mistyped' | 'not_found' | 'conflict' | 'too_large' | 'queue_full',
    message: string,
  ) {
    super(message);
  }
}

/** `changed` is false when the log already held what the command asks for. */
export interface Done {
  changed: boolean;
  /** For a message that the log already held: its turn. */
  turnId?: string;
}

export type CommandReply = Done | Refusal;

/** In a grant, `-` and `_` are the same. */
export const canonicalToolName = (name: string) => name.replaceAll('-', '_');
