import type { BodyRef, Resolution } from './envelope';
import type { Caller } from './people';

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
}

/** Changes nothing: it is refused as a message to this agent would be. Its conversation need not exist. */
export interface CheckAgent extends OnConversation {
  type: 'CheckAgent';
  agent?: string;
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
export type Command = SendMessage | ResolveGate | StopThread | CheckAgent;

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
  | 'invalid_arguments'
  | 'damaged_log'
  | 'unavailable';

export interface Refusal {
  refused: RefusalCode;
  message: string;
}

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
export type CommandReply = { changed: boolean } | Refusal;

/** In a grant, `-` and `_` are the same. */
export const canonicalToolName = (name: string) => name.replaceAll('-', '_');

export const commandSubject = (namespace: string) => `${namespace}.commands`;
