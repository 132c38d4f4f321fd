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
  /** The agent that messages go to, until the conversation is handed to another. */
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
  /** `waiting`: it has not started. `paused`: it is at a gate, sleeps, or awaits its result. */
  status: 'waiting' | 'paused' | 'running' | 'succeeded' | 'failed';
  output?: string;
  error?: string;
  /** Those of a durable tool, in the order of their start. The first sleep is `sleep#1`. */
  steps?: {
    name: string;
    /** `unknown`: its call ended first. `cancelled`: a sleep that outlasted its call. */
    status: 'running' | 'sleeping' | 'succeeded' | 'failed' | 'unknown' | 'cancelled';
    error?: string;
  }[];
  /** Set while its durable tool sleeps. */
  sleepsUntil?: string;
  /** What it has reported, oldest first. */
  progress?: unknown[];
  /** What it has given the user. */
  downloads?: { filename?: string; mediaType: string; data: Uint8Array; text: string }[];
}

export interface TestFile {
  filename?: string;
  mediaType: string;
  /** A string, and bytes of a type `text/…`, are text in UTF-8. */
  data: string | Uint8Array;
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
  /** The calls that await a result from the front end or from a job, also one in the background. */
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
  /** To steer a turn, do not await its own `send` first. A steer resolves with the turn that it joins. */
  send(
    text: string,
    options?: {
      agent?: string;
      mode?: 'queue' | 'steer';
      files?: TestFile[];
      tools?: string[];
      replaces?: string;
      page?: object;
      output?: object;
    },
  ): Promise<TestTurn>;
  approve(
    gateId: string,
    options?: TestDecision & { arguments?: object; always?: boolean },
  ): Promise<TestTurn>;
  deny(gateId: string, options?: TestDecision): Promise<TestTurn>;
  /** Gives a waiting call its result, as its front end or its job would. A background job's has a turn of its own. */
  answer(callId: string, result: { output: unknown } | { error: string }): Promise<TestTurn>;
  /** Stops the open turn. */
  stop(): Promise<TestTurn>;
  /**
   * Moves the engine's clock by milliseconds, or by an age such as '2d'. Sleeps end, and gates, waits and background jobs
   * expire, each at its own time. It resolves with the turn that was open, or else with the latest.
   */
  advance(duration: number | string): Promise<TestTurn>;
  /** Gives the conversation to an agent or to 'human', by default as an admin. It resolves with the turn that was open. */
  assign(to: string, options?: { by?: TestUser }): Promise<TestTurn | undefined>;
  /** Writes the assistant's reply, while a person has the conversation. */
  reply(text: string, options?: { by?: TestUser }): Promise<TestTurn>;
  readonly events: ThreadlogEvent[];
  readonly requests: TestRequest[];
  /** Aborts whatever still runs, and ends the config's MCP servers. */
  close(): Promise<void>;
}
