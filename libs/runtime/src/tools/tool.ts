import type { JSONSchema7 } from '@ai-sdk/provider';
import type { Caller, Wait } from '@threadlog/events';
import type { Notes } from '@threadlog/log';
import type { Missions } from '../missions';
import type { Identity, ThreadContext, ToolContext } from '@threadlog/sdk';
import type { ParsedArguments } from '@threadlog/turn';
import type { ToolSource } from '../core/actions';
import type { Message } from '../core/messages';

export interface Invocation {
  context: ToolContext;
  /** Who the thread acts as. */
  caller: Caller;
  agent: string;
  grantedTools?: readonly string[];
  /** The missions whose firings led to this thread. */
  missionChain: readonly string[];
  missions: Missions;
  notes: Notes;
  /** The run so far, up to the step that asked for this call. */
  messages(): Message[];
  /** For a generator's earlier values. */
  onPreliminary: (value: unknown) => void;
}

export interface ToolOutput {
  text: string;
  files?: { media_type: string; bytes: Buffer }[];
  /** Of a search for tools. */
  foundTools?: string[];
}

export type AskedCall = Pick<Invocation, 'messages'> & { callId: string };

export interface Tool {
  name: string;
  description: string;
  inputSchema: JSONSchema7;
  source?: ToolSource;
  version?: string;
  idempotent: boolean;
  /** A replay may really run it. It never waits, for a gate or otherwise. */
  readOnly?: boolean;
  durable?: boolean;
  background?: boolean;
  /** It hands the conversation over. `isOpenTo` is the `access` of whoever gets it. */
  handoff?: { to: string; isOpenTo(identity: Identity): Promise<boolean> };
  /** The same result, call after call, is no sign of a loop. */
  polled?: boolean;
  timeoutMs: number;
  /** With this, each report of progress starts `timeoutMs` anew. It is how long a call may take in all. */
  maxTimeoutMs?: number;
  /** The engine's own search for tools. */
  isSearch?: boolean;
  /** Its results are played from a recording, and are not redacted. */
  isVerbatim?: boolean;
  /** Gives the value to run with, which a schema may have transformed. */
  check(args: unknown): Promise<ParsedArguments>;
  needsApproval(input: unknown, context: ThreadContext, call: AskedCall): Promise<boolean>;
  approvers?: string[];
  /** Its result comes from outside, and `execute` only sets that going. */
  wait?: { kind: Wait; ms: number };
  /** Absent for a member agent, whose run the engine carries out itself. */
  execute?: (input: unknown, invocation: Invocation) => Promise<string | ToolOutput>;
}
