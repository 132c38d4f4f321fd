import type { Identity, ThreadlogEvent } from '@threadlog/sdk';

/** One answer of the model. A string is its text. */
export type ScriptedStep =
  | string
  | {
      text?: string;
      /** Arguments that are a string are sent as they are, valid JSON or not. */
      calls?: (readonly [tool: string, args?: object | string])[];
    }
  /** The model call fails with this message. */
  | { error: string };

export type TestUser = Partial<Identity>;

export interface TestOptions {
  /**
   * The steps that stand in for every agent's model, in the order in which they are asked for. Give a list for each
   * agent if members run at once. Without this, the config's own models are called.
   */
  model?: ScriptedStep[] | Record<string, ScriptedStep[]>;
  /** The agent that messages go to. */
  agent?: string;
  /** The signed-in customer who chats. By default it is the admin. */
  ctx?: TestUser;
}

export interface TestCall {
  id: string;
  name: string;
  /** The agent that asked for it. */
  agent: string;
  /** Those that it ran with, or would run with. */
  arguments: unknown;
  /** `waiting`: it has not started. `paused`: it is at a gate, or awaits its result. */
  status: 'waiting' | 'paused' | 'running' | 'succeeded' | 'failed';
  output?: string;
  error?: string;
}

export interface TestGate extends Pick<TestCall, 'name' | 'agent' | 'arguments'> {
  id: string;
  callId: string;
  approvers?: string[];
  /** How the same call ended in a turn that this one superseded. */
  alreadyRan?: string;
}

/** A turn as it stood when its thread came to rest. */
export interface TestTurn {
  id: string;
  /** `queued`: an earlier turn is still paused. */
  state: 'queued' | 'paused' | 'completed' | 'failed' | 'stopped';
  /** Null unless it completed with a reply. */
  response: string | null;
  error?: string;
  /** The open ones. */
  gates: TestGate[];
  /** The calls that await a result from the front end or from a job. */
  waiting: TestCall[];
  /** Those of members too, in the order in which they were asked for. */
  calls: TestCall[];
  events: ThreadlogEvent[];
}

export interface TestDecision {
  /** The model is told. */
  reason?: string;
  /** Who decides. By default the owner, or an admin where the tool has `approvers`. */
  by?: TestUser;
}

/** What a scripted model was sent for one step. */
export interface TestRequest {
  agent: string;
  instructions?: string;
  /** The names of the tools on offer. */
  tools: string[];
  /** A tool's result is one message, with the tool's name. */
  messages: { role: 'user' | 'assistant' | 'tool'; text: string; name?: string }[];
}

/** One conversation. Each method resolves when its thread rests, and rejects if the engine refuses. */
export interface TestChat {
  send(
    text: string,
    options?: { agent?: string; tools?: string[]; replaces?: string; page?: object; output?: object },
  ): Promise<TestTurn>;
  approve(
    gateId: string,
    options?: TestDecision & { arguments?: object; always?: boolean },
  ): Promise<TestTurn>;
  deny(gateId: string, options?: TestDecision): Promise<TestTurn>;
  /** Gives a waiting call its result, as its front end or its job would. */
  answer(callId: string, result: { output: unknown } | { error: string }): Promise<TestTurn>;
  /** Stops the open turn. */
  stop(): Promise<TestTurn>;
  readonly events: ThreadlogEvent[];
  readonly requests: TestRequest[];
  /** Aborts whatever still runs, and ends the config's MCP servers. */
  close(): Promise<void>;
}
