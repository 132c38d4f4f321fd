import { hash } from 'node:crypto';
import { deriveId, isUuid } from '@threadlog/events';
import type { EventData, FailureReason, Reasoning, ThreadEnd, Usage } from '@threadlog/events';
import { argumentsOf } from '@threadlog/turn';
import type { Cut } from '@threadlog/turn';

/** What an outside loop has told us, in whichever form. Whatever is optional is filled in from the log. */
export type Fact = Origin &
  (
    | { kind: 'message'; content: string }
    | { kind: 'start' }
    | { kind: 'preview'; piece: Piece }
    | StepDetails
    | { kind: 'call'; call: ToldCall; attempt?: number }
    | ResultDetails
    | { kind: 'pause' }
    | EndDetails
  );

export type FactOf<Kind extends Fact['kind']> = Extract<Fact, { kind: Kind }>;

export interface Origin {
  /** Its place in the request, for errors. */
  field: string;
  /** The same on every retry. It becomes the id of its event, which is how a retry is recognised. */
  key: string;
  /** The key comes from the event's own id, not from its place in this request. */
  hasOwnId?: boolean;
  time: number;
  turnId?: string;
  executionId?: string;
  agent?: string;
  provider?: string;
  model?: string;
  iteration?: number;
}

export interface Piece {
  kind: 'text' | 'reasoning';
  offset: number;
  text: string;
}

export interface ToldCall {
  /** As the provider gave it, so it may have been used before. */
  id: string;
  /** The loop's own id for this one run of the tool. */
  runId?: string;
  name?: string;
  argumentsText?: string;
  argumentsDigest?: string;
  source?: Pick<EventData<'ActionStarted'>, 'tool_type' | 'server_name'>;
}

export type ReportedResult = { output: string } | { error: string; reason: FailureReason };

interface ResultDetails {
  kind: 'result';
  call: ToldCall;
  outcome: ReportedResult;
  /** Before redaction. It is never stored, and only shows a repeat of a result that was stored unredacted. */
  sentOutcome?: ReportedResult;
  durationMs?: number;
}

interface Spending {
  usage?: Usage;
  costUsd?: string;
}

interface StepDetails extends Spending {
  kind: 'step';
  stepId?: string;
  text: string;
  reasoning: Reasoning[];
  calls: (ToldCall & { name: string })[];
  /** Put together from flat events, whose calls the log may have already. */
  isInferred: boolean;
  /** Text that live clients have yet to see. */
  pieces: Piece[];
  finishReason?: string;
}

interface EndDetails extends Spending {
  kind: 'end';
  type: ThreadEnd;
  /** The response, or the partial text. */
  text?: string | null;
  cutBy?: Cut;
  reason?: string;
  error?: string;
}

export function emptyStep(origin: Origin): FactOf<'step'> {
  return { ...origin, kind: 'step', text: '', reasoning: [], calls: [], isInferred: true, pieces: [] };
}

/** A UUID is kept. Any other name for a turn, run or step stands for one that belongs to this conversation. */
export function toUuid(conversationId: string, name: string | undefined): string | undefined {
  if (name === undefined) return undefined;
  return isUuid(name.toLowerCase()) ? name.toLowerCase() : deriveId(conversationId, 'recorded', name);
}

/** A string is taken as it is, and anything else as JSON. */
export function asText(value: unknown): string | undefined {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** The same for two texts that differ only in their spacing. */
export function digestArguments(text: string): string {
  return hash('sha256', JSON.stringify(argumentsOf({ askedText: text })));
}

export function toldArguments(value: unknown): Pick<ToldCall, 'argumentsText' | 'argumentsDigest'> {
  const argumentsText = asText(value);
  return argumentsText === undefined
    ? {}
    : { argumentsText, argumentsDigest: digestArguments(argumentsText) };
}
