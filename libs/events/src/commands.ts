import type { ClientTool, FileKind, Resolution, StoredFile } from './envelope';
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
  /** It is to join the turn that is running, if it can. */
  isSteer?: boolean;
  tools?: string[];
  missionChain?: string[];
  files?: StoredFile[];
  /** Its check was blocked, so its files are named for `onMessage` and were not stored. */
  wasBlocked?: boolean;
  /** A turn's id, or that of its `user` row. */
  replaces?: string;
  page?: PageMessage;
  /** `ctx.page`. */
  pageValues?: Record<string, unknown>;
  metadata?: Record<string, unknown>;
  /** A JSON Schema for this one answer. */
  outputSchema?: Record<string, unknown>;
  trace?: TraceContext;
}

/** Changes nothing: it is answered as the message would be. Its files are stored only after that. */
export interface CheckMessage extends Omit<SendMessage, 'type'> {
  type: 'CheckMessage';
  /** Its conversation is started only if the message would be taken. */
  isFirst?: boolean;
}

/** What a page tells the model, and the tools that it carries out itself. In an answer, one that is absent stays as it is. */
export interface PageOffer {
  context?: string;
  tools?: ClientTool[];
}

/** A chat page has its own ids, and sends a message again under the same one to edit it or to get another answer. */
export interface PageMessage extends PageOffer {
  id: string;
  /**
   * What the page means if the log has this very message already. `send`: the same turn. `edit`: the same turn, if it
   * is the last. `rerun`: the same turn, if it is the last and has not ended. `regenerate`: a new turn.
   */
  intent: 'send' | 'edit' | 'rerun' | 'regenerate';
  /** The turn that the page shows before it. It places an edit of a message that the log cannot name. */
  previousTurnId?: string;
}

export interface ResolveGate extends OnConversation {
  type: 'ResolveGate';
  gateId: string;
  resolution: Exclude<Resolution, 'expired'>;
  arguments?: unknown;
  reason?: string;
  offer?: PageOffer;
}

export interface StopThread extends OnConversation {
  type: 'StopThread';
  /** The thread that the caller saw, so that a retry cannot stop the next one. */
  atVersion: number;
  /** Only this turn, whether it is open or queued. */
  turnId?: string;
}

export interface Assign extends OnConversation {
  type: 'Assign';
  /** Absent for a person. */
  agent?: string;
}

/** A person answers as the assistant. */
export interface WriteReply extends OnConversation {
  type: 'WriteReply';
  /** As a message's. */
  messageId: string;
  content: string;
}

export type SuppliedResult = { output: string } | { error: string };

/** A front end answers a client call. */
export interface SupplyResult extends OnConversation {
  type: 'SupplyResult';
  callId: string;
  /** What the gateway has seen. A call must not pass for unknown because a read was stale. */
  atVersion: number;
  result: SuppliedResult;
  offer?: PageOffer;
  /** The page has gone on to its next message, and would show nothing more of this turn. */
  hasMovedOn?: boolean;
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
  outputSchema?: SendMessage['outputSchema'];
}

/** Changes nothing: it is refused unless the caller may have missions for this agent. */
export interface CheckMissions extends OnConversation {
  type: 'CheckMissions';
  agent?: string;
  /** For the agent's `onMessage`. */
  goal?: string;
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

/** Asks whether the caller has one of the config's `operators` roles, which only an engine knows. */
export interface CheckOperator {
  type: 'CheckOperator';
  caller: Caller;
}

export interface OperatorCheck {
  isOperator: boolean;
}

/** Every command is safe to repeat. */
export type Command =
  | SendMessage
  | CheckMessage
  | ResolveGate
  | StopThread
  | Assign
  | WriteReply
  | CheckAgent
  | CheckMissions
  | SupplyResult
  | CallBack;

/** A command too large for a NATS message travels to one engine in parts, and is never stored as it is. */
export interface CommandPart {
  type: 'CommandPart';
  conversationId: string;
  /** The same in all parts of a command. */
  id: string;
  index: number;
  count: number;
  /** Some bytes of the command's JSON. */
  base64: string;
}

export type CommandMessage = Command | CommandPart;

export type RefusalCode =
  | 'conversation_not_found'
  | 'unknown_agent'
  | 'forbidden'
  | 'always_not_offered'
  | 'message_id_reused'
  | 'message_joined'
  | 'not_with_person'
  | 'queue_full'
  | 'budget_spent'
  | 'gate_not_found'
  | 'gate_closed'
  | 'thread_held'
  | 'invalid_arguments'
  | 'turn_not_found'
  | 'unsupported_file'
  | 'invalid_output_schema'
  | 'hook_failed'
  | 'call_not_found'
  | 'call_not_waiting'
  | 'damaged_log'
  | 'unavailable';

export interface Refusal {
  refused: RefusalCode;
  message: string;
  /** The log has kept what was sent all the same, as it does a job's late result. */
  isKept?: boolean;
}

export const NO_CALLBACK: Refusal = { refused: 'call_not_found', message: 'The token names no call.' };

/** Thrown by the missions and the recorder. The gateway maps its code to a status. */
export class RefusalError extends Error {
  constructor(
    readonly code:
      'invalid' | 'mistyped' | 'not_found' | 'conflict' | 'too_large' | 'queue_full' | 'over_limit',
    message: string,
  ) {
    super(message);
  }
}

/** A person has used up something that comes back with time. `limit` says what, and names its setting. */
export class OverLimitError extends RefusalError {
  readonly retryAfterSeconds: number;

  constructor(limit: string, waitMs: number) {
    const seconds = Math.max(1, Math.ceil(waitMs / 1000));
    super('over_limit', `Over the limit of ${limit}. Try again in ${seconds} s.`);
    this.retryAfterSeconds = seconds;
  }
}

/** `changed` is false when the log already held what the command asks for. */
export interface Done {
  changed: boolean;
  /** For a message that the log already held: its turn. */
  turnId?: string;
  /** For a message that was checked: `onMessage` has blocked it, so its files are not to be stored. */
  isBlocked?: boolean;
  /** For an agent that was checked for a new conversation: its `onMessage` may still refuse the message. */
  hasHook?: boolean;
  /** For a mission that was checked: its goal as `onMessage` has left it. */
  goal?: string;
  /** For a part of a command that is not whole yet: the engine that waits for the rest. */
  heldBy?: string;
}

export type CommandReply = Done | Refusal;

/** In a grant, `-` and `_` are the same. */
export const canonicalToolName = (name: string) => name.replaceAll('-', '_');
