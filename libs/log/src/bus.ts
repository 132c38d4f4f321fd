import type { CommandMessage, CommandReply, Delta, ListAgents, OfferedAgents } from '@threadlog/events';

export type EngineRequest = CommandMessage | ListAgents;
export type EngineReply = CommandReply | OfferedAgents;

/** `absent`: no engine got the request. `late`: an engine may still carry it out. */
export type Silence = 'absent' | 'late';

export type Topic =
  | 'token-revoked'
  | 'message-sent'
  | 'conversation-started'
  | 'mission-fired'
  | 'turn-recorded'
  | 'note-added'
  | 'notice';

export type Unsubscribe = () => void;

/** Messages between services. None is stored, and nothing is lost for good when one does not arrive. */
export interface Bus {
  /** The ids of the engines that answer. It waits up to `waitMs` for the first, and a moment for any other. */
  rollCall(waitMs: number): Promise<string[]>;
  /** Sends a request once: to the engine with this id, or without an id to any one engine. */
  command(request: EngineRequest, timeoutMs: number, engineId?: string): Promise<EngineReply | Silence>;
  /** Makes an engine take requests and answer roll calls. */
  takeCommands(engineId: string, handle: (request: EngineRequest) => Promise<EngineReply>): Unsubscribe;

  /** Asks an engine to look at a conversation. True if it answered, so it is alive. */
  nudge(engineId: string, conversationId: string, timeoutMs: number): Promise<boolean>;
  onNudge(engineId: string, handle: (conversationId: string) => void): Unsubscribe;

  publishDelta(personKey: string, delta: Delta): void;
  onDeltas(personKey: string, handle: (delta: Delta) => void): Unsubscribe;
  /**
   * Gives the function that asks every engine for the text so far of a person's steps, in one conversation or in all.
   * The answers go to `handle`, in order with those engines' other deltas, until the signal aborts.
   */
  askerForText(
    personKey: string,
    handle: (delta: Delta) => void,
    signal: AbortSignal,
  ): (conversationId?: string) => void;
  onAskForText(soFar: (personKey: string, conversationId?: string) => Delta[]): Unsubscribe;

  /** Tells every gateway that listens. */
  announce(topic: Topic, text: string): void;
  onAnnouncement(topic: Topic, handle: (text: string) => void): Unsubscribe;
}
